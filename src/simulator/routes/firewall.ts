// A guest's firewall settings. The simulator stores them, but filters no traffic.
import type { Guest, GuestKind } from '../model/guest';
import { hashOf } from '../model/values';
import { shownSection, updatedSection } from './jobs/sections';
import { guestOf, type Call, type Route } from './route';

type Firewall = NonNullable<Guest['firewall']>;

function routesOf(kind: GuestKind): Route[] {
  const path = `/nodes/{node}/${kind}/{vmid}/firewall`;
  const toRead: Route['needs'] = ['/vms/{vmid}', 'VM.Audit'];
  const toWrite: Route['needs'] = ['/vms/{vmid}', 'VM.Config.Network'];
  const firewallOf = (call: Call): Firewall =>
    guestOf(call, kind).firewall ?? { options: {}, rules: [] };
  const digestOf = (call: Call): string => hashOf('sha1', JSON.stringify(firewallOf(call)));

  function readOptions(call: Call): object {
    return { ...shownSection(firewallOf(call).options), digest: digestOf(call) };
  }

  function listRules(call: Call): object[] {
    const digest = digestOf(call);
    return firewallOf(call).rules.map((rule, pos) => ({ ...shownSection(rule), pos, digest }));
  }

  function setOptions(call: Call): void {
    const { options, rules } = firewallOf(call);
    guestOf(call, kind).firewall = {
      options: updatedSection(call, options, 'node', 'vmid'),
      rules,
    };
  }

  /** A new rule goes to the top of the list, and is disabled by default. */
  function addRule(call: Call): void {
    const { options, rules } = firewallOf(call);
    const rule = { enable: '0', ...call.params.except('node', 'vmid', 'digest', 'pos') };
    guestOf(call, kind).firewall = { options, rules: [rule, ...rules] };
  }

  return [
    { method: 'GET', path: `${path}/options`, needs: toRead, handle: readOptions },
    { method: 'PUT', path: `${path}/options`, needs: toWrite, handle: setOptions },
    { method: 'GET', path: `${path}/rules`, needs: toRead, handle: listRules },
    { method: 'POST', path: `${path}/rules`, needs: toWrite, handle: addRule },
  ];
}

export const firewallRoutes: Route[] = [...routesOf('qemu'), ...routesOf('lxc')];
