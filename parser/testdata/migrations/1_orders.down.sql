DROP TABLE IF EXISTS {{.DB}}.orders {{.OnCluster}} SYNC
