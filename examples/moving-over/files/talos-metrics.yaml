# Lets Prometheus reach the control plane.
cluster:
  controllerManager:
    extraArgs: { bind-address: 0.0.0.0 }
  scheduler:
    extraArgs: { bind-address: 0.0.0.0 }
  etcd:
    extraArgs: { listen-metrics-urls: 'http://0.0.0.0:2381' }
