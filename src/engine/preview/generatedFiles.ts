/** The files that a machine would get if it were made now. No secret is read or made for them. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { distributionCalled } from '../../distributions/registry';
import { MASKED, type PreviewFile } from '../../machines/system';
import { datastoreKind, type Datastore } from '../../services/datastore';
import { postgresUrl } from '../../services/postgres';
import { serviceFor } from '../../services/registry';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { assignTo } from '../observe/observe';
import type { ObservedMachine } from '../observe/survey';
import { clienteleOf } from '../plan/clientele';
import { inRole } from '../plan/members';
import { candidatesOf, systemOf, type Candidate } from '../plan/roster';
import { featuresOf } from '../plan/wantedRecord';
import { assumedVersion, UNKNOWN_PATCH } from './glance';
import { maskMachine, maskSpec } from './mask';

interface Draft {
  cluster: PlannedCluster;
  distribution: Distribution;
  members: Candidate[];
}

function addressOf({ machine, existing }: Candidate): string {
  return existing?.record.address ?? machine.address ?? `<address of ${machine.name}>`;
}

function founderOf(draft: Draft): Candidate | undefined {
  if (draft.cluster.spec.join) return undefined;
  const controlPlanes = inRole(draft, 'control-plane');
  return (
    controlPlanes.find(({ existing }) => existing?.record.founder) ??
    controlPlanes.find(({ existing }) => existing) ??
    controlPlanes[0]
  );
}

function datastoreOf(draft: Draft): Datastore | undefined {
  if (!datastoreKind(draft.cluster.spec)) return undefined;
  const [database] = inRole(draft, 'database');
  return { url: database ? postgresUrl(addressOf(database), MASKED) : MASKED };
}

function configuration(draft: Draft, member: Candidate): PreviewFile[] {
  const service = serviceFor(member.machine.role);
  if (service) return service.preview(clienteleOf(draft, member, addressOf));
  const founder = founderOf(draft);
  const apiAddress = draft.cluster.spec.api.address ?? addressOf(founder ?? member);
  const cluster = { ...draft.cluster, apiAddress, datastore: datastoreOf(draft) };
  const machine = { ...member.machine, address: addressOf(member) };
  return draft.distribution.preview(cluster, machine, member === founder);
}

/** `existing` are the cluster's machines that are known, which keep their names and addresses. */
export function generatedFiles(
  spec: ClusterSpec,
  existing: ObservedMachine[],
  machineName: string,
): PreviewFile[] {
  const distribution = distributionCalled(spec.distribution);
  const members = candidatesOf(assignTo(spec, existing).machines, existing);
  const member = members.find(({ machine }) => machine.name === machineName);
  if (!member) throw new SlipwayError(`The spec has no machine named ${machineName}.`);

  const cluster = {
    spec: maskSpec(spec),
    version: assumedVersion(spec, existing),
    features: featuresOf(spec, distribution, existing),
  };
  const files = [
    ...systemOf(cluster, distribution, maskMachine(member.machine)).preview(),
    ...configuration({ cluster, distribution, members }, member),
  ];
  return files.map(({ path, content }) => {
    return { path, content: content.replaceAll(`.${UNKNOWN_PATCH}`, '.<newest>') };
  });
}
