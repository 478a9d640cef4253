/** Checks that the user's own DNS server has the records that a cluster needs. */
import pLimit from 'p-limit';
import type { Dialer } from '../../net/dialer';
import { nameServer, type NameServer } from '../../net/dns';
import type { DnsRecord, NetworkNeeds } from '../../services/networkNeeds';
import type { Problem } from '../../spec/model';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'dns' });

const PATH = ['network', 'dns'];
// Nobody adds this name by hand, so only a wildcard record resolves it.
const UNDER_WILDCARD = 'slipway-check';

async function forwardFault(server: NameServer, record: DnsRecord): Promise<string | undefined> {
  const { name, address, kind } = record;
  const found = await server.addressesOf(kind === 'wildcard' ? `${UNDER_WILDCARD}.${name}` : name);
  const shown = kind === 'wildcard' ? `*.${name}` : name;
  if (found.length === 0) return `has no record for ${shown}. Add one for ${address}.`;
  if (found.every((other) => other === address)) return undefined;
  return `returns ${listInWords(found)} for ${shown}. Change the record to ${address}.`;
}

async function reverseFault(server: NameServer, record: DnsRecord): Promise<string | undefined> {
  const { name, address, hasReverse } = record;
  if (!hasReverse) return undefined;
  const found = (await server.namesOf(address)).map((other) => printable(other).toLowerCase());
  if (found.length === 0) return `has no reverse record for ${address}. Add one for ${name}.`;
  if (found.includes(name)) return undefined;
  return `returns ${listInWords(found)} for ${address}. Add or change the reverse record so that it points to ${name}.`;
}

/** Slipway sets each machine's own name, so only the shared names are required. */
async function checkRecord(server: NameServer, at: string, record: DnsRecord): Promise<Problem[]> {
  const [forward, reverse] = [
    await forwardFault(server, record),
    await reverseFault(server, record),
  ];
  const rate = record.kind === 'machine' ? warning : error;
  return [
    ...(forward ? [rate(PATH, `The DNS server ${at} ${forward}`)] : []),
    ...(reverse ? [warning(PATH, `The DNS server ${at} ${reverse}`)] : []),
  ];
}

export async function checkNames(
  dialer: Dialer,
  { records, forwarders }: NetworkNeeds,
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const checks = forwarders.map(async (address) => {
    const limit = pLimit(4);
    const server = nameServer(dialer, address, signal);
    try {
      const problems = await Promise.all(
        records.map((record) => limit(() => checkRecord(server, address, record))),
      );
      return problems.flat();
    } catch (fault) {
      limit.clearQueue();
      throwIfCancelled(signal);
      const message = `The records on the DNS server ${address} were not checked. ${messageOf(fault)} Make sure that the records exist, because the installation stalls without them.`;
      return [warning(PATH, message)];
    }
  });
  return (await Promise.all(checks)).flat();
}
