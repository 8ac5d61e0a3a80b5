package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/rehearse"
	"ddlgate/rules"
)

// rehearsePending gives each statement its outcome on a copy of the live server's objects.
func rehearsePending(ctx context.Context, o *Options, live *cluster.Client, view *inspect.View) error {
	if o.Rehearse == "" || len(view.Steps) == 0 {
		return nil
	}
	work := rehearse.Work{Live: live}
	for _, step := range view.Steps {
		work.Steps = append(work.Steps, step.Written())
	}
	work.Steps = slices.Compact(work.Steps)
	notices, err := rehearseAll(ctx, o, live, work)
	view.Notices = append(view.Notices, notices...)
	return err
}

// rehearseHistories gives each judged statement its outcome on what the earlier files of its folder make.
func rehearseHistories(ctx context.Context, o *Options, folders []*input.Folder) ([]string, error) {
	if o.Rehearse == "" {
		return nil, nil
	}
	var works []rehearse.Work
	for _, folder := range folders {
		var work rehearse.Work
		if v := folder.Rules(o).Server; v != (rules.Version{}) {
			work.Release = fmt.Sprintf("%d.%d", v.Major, v.Minor)
		}
		files := folder.All()
		for len(files) > 0 && !files[len(files)-1].Judged {
			files = files[:len(files)-1]
		}
		for _, file := range files {
			if file.Judged || work.Steps != nil {
				work.Steps = append(work.Steps, file.Script.Steps...)
			} else {
				work.History = append(work.History, file.Script.Steps...)
			}
		}
		if work.Steps != nil {
			works = append(works, work)
		}
	}
	if works == nil {
		return nil, nil
	}
	return rehearseAll(ctx, o, nil, works...)
}

func rehearseAll(ctx context.Context, o *Options, live *cluster.Client, works ...rehearse.Work) (notices []string, err error) {
	scratch, err := rehearse.Open(ctx, o.Rehearse, live, o.Notify)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	for _, work := range works {
		more, err := scratch.Run(ctx, work)
		if err != nil {
			return nil, err
		}
		notices = append(notices, more...)
	}
	return notices, nil
}
