import type { Lab, LabMachine } from '../lab/lab';

const PKI = '/etc/kubernetes/pki/etcd';
const CURL = `curl -sS --max-time 20 --cacert ${PKI}/ca.crt --cert ${PKI}/peer.crt --key ${PKI}/peer.key`;

/** The names of etcd's members, as one control plane knows them. A learner is marked as one. */
export async function etcdMembers(lab: Lab, asked: LabMachine): Promise<string[]> {
  const list = `${CURL} -d {} https://127.0.0.1:2379/v3/cluster/member/list`;
  const { members } = JSON.parse(await lab.outputOf(asked, list));
  return members.map(({ name, isLearner }) => (isLearner ? `learner ${name}` : name)).sort();
}

/** Whether a control plane's own member has a leader and answers a read that takes a quorum. */
export async function isEtcdHealthy(lab: Lab, asked: LabMachine): Promise<boolean> {
  const reply = await lab.outputOf(asked, `${CURL} https://127.0.0.1:2379/health`);
  return JSON.parse(reply).health === 'true';
}
