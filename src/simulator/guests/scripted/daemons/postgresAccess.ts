/** pg_hba.conf: who may connect from where. */
import ipaddr from 'ipaddr.js';
import { linesOf, ProgramError } from '../shell/process';
import type { DatabaseLogin } from './datastore';

export interface AccessRule {
  type: string;
  database: string;
  user: string;
  network?: string;
  method: string;
}

export const defaultAccessRules = `local all postgres peer
local all all peer
host all all 127.0.0.1/32 scram-sha-256
`;

const ruleFormat =
  /^(local|host|hostssl|hostnossl) (\S+) (\S+) (?:(\S+) )?(peer|trust|reject|md5|scram-sha-256)$/;

export function parseAccessRules(text: string): AccessRule[] {
  const lines = linesOf(text).map((line) => line.replace(/#.*/, '').trim().replace(/\s+/g, ' '));
  return lines.filter(Boolean).map((line) => {
    const [, type, database = '', user = '', network, method = ''] = ruleFormat.exec(line) ?? [];
    const isValid = type === 'local' ? !network : ipaddr.isValidCIDR(network ?? '');
    if (type && isValid) return { type, database, user, network, method };
    throw new ProgramError(`FATAL: could not load pg_hba.conf: "${line}" is not valid`);
  });
}

function covers(network: string, address: string): boolean {
  const [range, client] = [ipaddr.parseCIDR(network), ipaddr.parse(address)];
  return range[0].kind() === client.kind() && client.match(range);
}

/** The first matching rule applies. A connection without an address uses the Unix socket. */
export function findRule(
  rules: AccessRule[],
  login: Pick<DatabaseLogin, 'user' | 'database'> & Partial<DatabaseLogin>,
): AccessRule | undefined {
  const { address, usesTls } = login;
  const types = address ? ['host', usesTls ? 'hostssl' : 'hostnossl'] : ['local'];
  const names = (list: string, name: string): boolean =>
    list.split(',').some((item) => item === 'all' || item === name);
  return rules.find(
    ({ type, database, user, network }) =>
      types.includes(type) &&
      names(database, login.database) &&
      names(user, login.user) &&
      (!address || covers(network ?? '', address)),
  );
}
