package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/reports"
)

// reportFileFlag lets one run feed a CI service's log, summary and scanner: a second plan would probe again.
func reportFileFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "report-file", Usage: "also write the report to a file, as `FORMAT=FILE`", KeepSpace: true,
		Action: func(_ *cli.Context, values []string) error {
			for _, value := range values {
				if err := checkReportFile(value); err != nil {
					return fmt.Errorf("--report-file: %w", err)
				}
			}
			return nil
		},
	}
}

// checkReportFile finds the likely mistakes before anything runs.
func checkReportFile(value string) error {
	format, path, _ := strings.Cut(value, "=")
	switch {
	case path == "":
		return errors.New("give FORMAT=FILE, such as sarif=ddlgate.sarif")
	case strings.EqualFold(filepath.Ext(path), ".sql"):
		return fmt.Errorf("%s is the name of a migration, and the report would replace it", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return err
	}
	_, err := reports.ParseFormat(format)
	return err
}

func writeReportFiles(c *cli.Context, report *reports.Report) error {
	var failed error
	for _, value := range c.StringSlice("report-file") {
		format, path, _ := strings.Cut(value, "=")
		file, err := os.Create(path)
		if err == nil {
			err = errors.Join(report.Write(file, reportOptions(c, reports.Format(format), file)), file.Close())
		}
		failed = errors.Join(failed, err)
	}
	return failed
}
