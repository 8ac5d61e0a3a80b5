ALTER TABLE t FROBNICATE COLUMN a; -- want error "expected an ALTER command"
ALTER TABLE t ADD COLUMN a UInt8
DROP TABLE t; -- want error "semicolon is missing"
SELECT 'a;b'; -- one; two
