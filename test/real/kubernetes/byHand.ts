// Machines outside Proxmox, on which a plain script makes a kubeadm cluster.
import { stringify } from 'yaml';
import { writeIso } from '../../../src/machines/iso';
import { MINUTE, NotYet, waitFor } from '../../../src/support/wait';
import type { Lab } from '../lab/lab';
import { GATEWAY } from '../lab/sandbox';

function installScript({ mirror: { settings } }: Lab): string {
  const archive = `${settings.downloads}/pkgs.k8s.io/core:/stable:/v1.34/deb/`;
  return `
export DEBIAN_FRONTEND=noninteractive
echo 'Acquire::http::Proxy "${settings.aptProxy}";' >/etc/apt/apt.conf.d/proxy
sed -i s/https:/http:/ /etc/apt/mirrors/debian.list
echo 'deb [trusted=yes] ${archive} /' >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install -y --no-install-recommends containerd kubeadm kubelet kubectl
for registry in registry.k8s.io docker.io; do
  mkdir -p /etc/containerd/certs.d/$registry
  echo '[host."${settings.registries['docker.io']}"]' >/etc/containerd/certs.d/$registry/hosts.toml
done
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$(kubeadm config images list --kubernetes-version v1.34.3 | grep /pause:)"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
END
sysctl net.ipv4.ip_forward=1
systemctl restart containerd
`;
}

export class OldMachine {
  readonly address: string;
  private readonly id: number;

  constructor(
    private readonly lab: Lab,
    readonly name: string,
    private readonly number: number,
  ) {
    this.address = `192.0.2.${number}`;
    this.id = 9000 + number;
  }

  /** Boots it, and installs containerd and kubeadm. */
  async start(): Promise<void> {
    const mac = `02:00:00:00:00:${this.number.toString(16)}`;
    const routes = [{ to: '0.0.0.0/0', via: GATEWAY }];
    const eth0 = { addresses: [`${this.address}/24`], routes, 'accept-ra': false };
    const bytes = writeIso('cidata', {
      'meta-data': stringify({ 'instance-id': this.name, 'local-hostname': this.name }),
      'network-config': stringify({ version: 2, ethernets: { eth0 } }),
      'user-data': '#cloud-config\nmanage_etc_hosts: localhost\n',
    });
    await this.lab.backend.start({
      ...{ vmid: this.id, kind: 'qemu', name: this.name, host: 'elsewhere', config: {} },
      cards: [{ mac, bridge: 'vmbr0' }],
      cdroms: [{ slot: 'scsi1', bytes }],
      diskSource: 'debian-13',
    });
    await waitFor({ what: `${this.name} to boot`, timeoutMs: 3 * MINUTE }, () =>
      this.run('test -e /var/lib/cloud/instance/boot-finished').catch(() => new NotYet()),
    );
    await this.run(installScript(this.lab));
  }

  /** Runs a script that must succeed, and returns its output. */
  async run(script: string): Promise<string> {
    const shell = ['/usr/bin/env', '-i', 'PATH=/usr/sbin:/usr/bin', 'HOME=/root', 'sh', '-ec'];
    const result = await this.lab.backend.execInContainer(this.id, [...shell, script]);
    if (result.exitCode === 0) return String(result.stdout).trim();
    throw new Error(`${script} failed on ${this.name}:\n${result.stdout}${result.stderr}`);
  }

  powerOff(): Promise<void> {
    return this.lab.backend.destroy(this.id);
  }
}
