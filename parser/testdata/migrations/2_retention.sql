-- +goose Up
-- +goose ENVSUB ON
-- +goose StatementBegin
ALTER TABLE ${DB}.orders MODIFY TTL day + INTERVAL ${MONTHS:-6} MONTH
-- +goose StatementEnd

-- +goose Down
ALTER TABLE ${DB}.orders REMOVE TTL;
