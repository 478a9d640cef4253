machine:
  sysctls:
    fs.inotify.max_user_instances: '8192'
    net.core.rmem_max: '8388608'
  kubelet:
    extraConfig:
      serializeImagePulls: false
