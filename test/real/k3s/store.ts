import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { JoinRequest } from './join';

export type Answer = [status: number, body: unknown];

const FILE = '/var/lib/rancher/k3s/server/objects.json';
const NODES = '/api/v1/nodes';
const COLLECTION = /^\/(api|apis\/[^/]+)\/v1(\/namespaces\/[^/]+)?\/[a-z]+$/;
const KUBE_VIP = '/apis/apps/v1/namespaces/kube-system/daemonsets/kube-vip';

const namespaced = (kind: string) => ({ kind, name: `${kind.toLowerCase()}s`, namespaced: true });
const clusterWide = (kind: string) => ({ ...namespaced(kind), namespaced: false });
const DISCOVERY = {
  '/api/v1': [clusterWide('Namespace'), namespaced('ServiceAccount'), namespaced('ConfigMap')],
  '/apis/apps/v1': [namespaced('DaemonSet')],
  '/apis/rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding'].map(clusterWide),
};

/** The cluster's objects by path, and the few API calls on them that Slipway makes. */
export class Store {
  private readonly objects = existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {};

  constructor(private readonly version: string) {
    this.holdFloatingAddress();
  }

  addNode({ name, role, address }: Omit<JoinRequest, 'password'>): void {
    const labels = role === 'server' ? { 'node-role.kubernetes.io/control-plane': 'true' } : {};
    this.objects[`${NODES}/${name}`] ??= {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels },
      status: {
        addresses: [{ type: 'InternalIP', address }],
        conditions: [{ type: 'Ready', status: 'True' }],
        nodeInfo: { kubeletVersion: this.version },
      },
    };
    this.save();
  }

  answer(method: string, path: string, contentType: string | undefined, body: string): Answer {
    if (method === 'GET') return this.read(path);
    if (method === 'PATCH' && contentType === 'application/apply-patch+yaml') {
      this.objects[path] = parse(body);
    } else if (method === 'PATCH' && path.startsWith(NODES) && this.objects[path]) {
      const { metadata } = this.objects[path];
      const { labels, annotations } = JSON.parse(body).metadata ?? {};
      Object.assign(metadata.labels, labels);
      metadata.annotations = { ...metadata.annotations, ...annotations };
    } else if (method === 'DELETE' && path.startsWith(NODES)) {
      delete this.objects[path];
    } else {
      return [405, { message: `the stand-in does not know ${method} ${path}` }];
    }
    this.save();
    this.holdFloatingAddress();
    return [200, this.objects[path] ?? {}];
  }

  private read(path: string): Answer {
    if (path === '/readyz') return [200, 'ok'];
    if (path === '/version') return [200, { gitVersion: this.version }];
    if (path in DISCOVERY) return [200, { kind: 'APIResourceList', resources: DISCOVERY[path] }];
    if (COLLECTION.test(path)) {
      const paths = Object.keys(this.objects).filter((one) => one.startsWith(`${path}/`));
      return [200, { kind: 'List', items: paths.map((one) => this.objects[one]) }];
    }
    return this.objects[path] ? [200, this.objects[path]] : [404, { message: `${path} not found` }];
  }

  private save(): void {
    writeFileSync(FILE, JSON.stringify(this.objects));
  }

  /** No pod runs here, so this does kube-vip's job once its DaemonSet is there. */
  private holdFloatingAddress(): void {
    const variables = this.objects[KUBE_VIP]?.spec.template.spec.containers[0].env;
    if (!variables) return;
    const env = Object.fromEntries(variables.map(({ name, value }) => [name, value]));
    execFileSync('ip', ['address', 'replace', `${env.address}/32`, 'dev', env.vip_interface]);
  }
}
