--liquibase formatted sql
--changeset shop:3
ALTER TABLE ${DB}.orders ADD COLUMN note String;
--rollback ALTER TABLE ${DB}.orders DROP COLUMN note;
