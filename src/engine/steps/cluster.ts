/** Checks the whole cluster's addresses and its API endpoint. */
import { balancerKind } from '../../distributions/apiServer';
import { apiUrl } from '../../distributions/endpoint';
import { awaitApi } from '../../kubernetes/waits';
import type { ClusterSpec } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { hasChange } from '../model/changes';
import type { ClusterScope } from '../model/machines';
import { gainsAddress } from '../model/nodes';
import type { Step, Work } from '../model/plan';
import { LOGINS_STEP } from './stepOf';

function addressesStep({ desiredMachines }: ClusterScope): Step {
  return {
    key: { kind: 'addresses' },
    title: 'Check the addresses from DHCP',

    async run(context) {
      for (const [address, holders] of groupBy(desiredMachines, (desired) =>
        context.address(desired),
      )) {
        if (holders.length === 1) continue;
        const names = holders.map(({ machine }) => machine.name);
        throw new SlipwayError(`DHCP gave ${listInWords(names)} the same address, ${address}.`, {
          hint: 'Correct the DHCP reservations, restart those machines, and apply again.',
        });
      }
    },
  };
}

function endpointHint(spec: ClusterSpec): string {
  const { address } = spec.api;
  const kind = balancerKind(spec);
  if (kind === 'external')
    return 'Check that your load balancer has the backends that the plan listed.';
  if (kind)
    return `Check that nothing else uses ${address}, and see \`journalctl -u haproxy -u keepalived\` on the load balancers.`;
  if (address)
    return `Check that nothing else uses ${address}, and that the control-plane nodes can pull their images.`;
  return 'Check that the control plane is running.';
}

/** Waits until the API responds at the address that nodes join through. */
function endpointStep(scope: ClusterScope): Step {
  return {
    key: { kind: 'endpoint' },
    title: 'Reach the API',
    after: [LOGINS_STEP],
    async run(context, activity) {
      const access = await context.access(scope, activity);
      const api = context.links.api({ ...access, server: apiUrl(context.apiAddress(scope)) });
      await awaitApi(api, `${endpointHint(scope.cluster.spec)} Then apply again.`, activity);
    },
  };
}

export function clusterWork(scope: ClusterScope): Work {
  const { cluster, desiredMachines, joinTarget } = scope;
  const bootsMachines = desiredMachines.some(
    (desired) => !desired.existing || hasChange(desired, 'stage', 'power'),
  );
  const steps: Step[] = [];
  if (bootsMachines && cluster.spec.network.dhcp) steps.push(addressesStep(scope));
  const movesApi = desiredMachines.some((desired) => {
    return desired.existing && (gainsAddress(desired) || desired.existing.record.pendingApiAddress);
  });
  if ((bootsMachines || movesApi) && joinTarget) steps.push(endpointStep(scope));
  return { changes: [], steps };
}
