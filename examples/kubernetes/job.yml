# Applies a folder of migrations. The journal is in the cluster, so the Job needs no volume, and a
# retry or a second Job takes up where the first stopped.
#
#   docker build -t REGISTRY/ddlgate .        # in a clone of ddlgate
#   kubectl create configmap migrations --from-file=migrations/
#   kubectl create secret generic clickhouse --from-literal=password=...
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
      # A refusal by a rule, or by the server, would only come again.
      - action: FailJob
        onExitCodes: {operator: In, values: [1, 4]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ddlgate
          image: REGISTRY/ddlgate
          args: [apply, /migrations, --host, clickhouse, --user, deployer, --database, shop, --project, shop, --wait, 10m]
          env:
            - name: CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: clickhouse, key: password}
          volumeMounts:
            - {name: migrations, mountPath: /migrations, readOnly: true}
      volumes:
        - name: migrations
          configMap: {name: migrations}
