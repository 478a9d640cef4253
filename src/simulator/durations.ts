/** Every modelled delay, in milliseconds at time scale 1. They are estimates, not measurements. */
export const durations = {
  // Proxmox
  /** pveproxy delays every 401 response. */
  refusedLogin: 3_000,
  /** pvestatd's interval: how old a name, status or load in /cluster/resources can be. */
  statusRound: 10_000,
  /** How long a call waits for a guest's config lock or a storage's lock. */
  lockWait: 10_000,
  /** How long a clone waits for the config locks of its source and of the new VM. */
  cloneLockWait: 1_000,
  /** pveproxy trying to reach a host that is down. */
  unreachableHost: 3_000,
  /** A host downloading a cloud image of about 400 MiB and verifying its checksum. */
  imageDownload: 12_000,
  /** Moving an uploaded file into its storage. */
  uploadCopy: 300,
  /** Creating or removing one volume, under the storage's lock. */
  volumeChange: 400,
  /** Copying a 3 GiB cloud image into a new disk. */
  diskImport: 6_000,
  diskResize: 500,
  /** Copying a disk for a full clone, or to another host. */
  diskCopy: 6_000,
  /** Copying a running VM's memory to another host, or into a snapshot. */
  memoryCopy: 4_000,
  /** Unpacking a container's template. */
  templateUnpack: 4_000,
  /** A task that only writes a guest's config. */
  configWrite: 200,
  /** From the start call until QEMU or the container runs. */
  powerOn: 1_500,
  /** Killing QEMU or the container. */
  powerOff: 800,
  /** An orderly shutdown of the guest's system. */
  shutdown: 4_000,
  /** From the exit of a VM's process until `qm cleanup` requests the config lock. */
  cleanupDelay: 1_000,
  cleanupLockWait: 60_000,
  /** `qm cleanup` holding the config lock of a VM that is running again. */
  cleanupStall: 30_000,
  /** From a request to HA until its managers act on it. */
  haRound: 10_000,
  /** Until the replication runner removes a job that is marked for removal. */
  replicationRound: 60_000,
  /** Proxmox waiting for a guest agent that does not respond. */
  agentPing: 3_000,

  // Inside a guest
  /** Firmware, kernel and systemd, until sshd listens. */
  guestBoot: 12_000,
  /** systemd in a container, until sshd listens. */
  containerBoot: 3_000,
  /** cloud-init's own stages, without the commands it runs. */
  cloudInit: 5_000,
  /** The pause after a wrong password at a login prompt. */
  refusedGuestLogin: 3_000,
  aptUpdate: 4_000,
  /** One `apt-get install`. */
  aptInstall: 12_000,
  /** One file of some tens of MiB, such as the k3s binary. */
  download: 4_000,
  /** Until a k3s server's API responds. */
  k3sServerStart: 15_000,
  /** Until a k3s agent has registered. */
  k3sAgentStart: 8_000,
  /** `kubeadm init`, with its image pulls. */
  kubeadmInit: 45_000,
  kubeadmJoin: 15_000,
  /** From a Talos machine finding or bootstrapping its cluster until its kubelet runs. */
  talosStart: 30_000,
  /** An OKD machine pulling its release. This and the next two take many minutes in real life. */
  okdImagePull: 20_000,
  /** From OKD's control planes being Ready until the bootstrap machine is done. */
  okdBootstrap: 20_000,
  /** OKD's operators installing or upgrading the cluster. */
  okdOperators: 60_000,
  /** From a node having a network plugin until it reports Ready. */
  nodeReady: 8_000,
  /** Pulling and starting an add-on's pod, such as kube-vip. */
  addonStart: 8_000,
} as const;

export type DurationName = keyof typeof durations;
