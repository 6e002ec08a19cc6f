apiVersion: 1
providers:
  - name: chidori
    type: file
    options:
      path: /etc/grafana/dashboards
