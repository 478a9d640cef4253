import { runsKubernetes } from '../defaults';
import { writtenLogins } from '../mirrors';
import type { Problem } from '../model';
import { error, formatPath, warning } from '../problems';
import type { CheckContext } from './context';

const REGISTRIES = ['mirrors', 'registries'];

function* checkRegistries({ spec, failures }: CheckContext): Generator<Problem> {
  for (const [name, { url, username, password }] of Object.entries(spec.mirrors.registries)) {
    const path = [...REGISTRIES, name];
    if (failures.touch(path)) continue;
    const key = formatPath(path);
    if (Boolean(username) !== Boolean(password)) {
      yield error(path, `${key} has incomplete credentials. Set both username and password.`);
    } else if (!url && !username) {
      yield error(path, `${key} needs url, or username with password.`);
    } else if (username && url?.startsWith('http:')) {
      const message = `${key} has credentials but no TLS, so the password crosses the network in plain text. Use an https URL.`;
      yield warning([...path, 'url'], message);
    }
  }
}

/** A node stores only one set of credentials for each registry host. */
function* checkSharedHosts({ spec }: CheckContext): Generator<Problem> {
  const logins = writtenLogins(spec.mirrors);
  for (const login of logins) {
    const first = logins.find(({ host }) => host === login.host) ?? login;
    const isSamePassword = JSON.stringify(first.password) === JSON.stringify(login.password);
    if (first.username === login.username && isSamePassword) continue;
    const path = [...REGISTRIES, login.registry];
    const message = `${formatPath(path)} and ${first.registry} have different credentials for ${login.host}. A node stores only one set of credentials for each host, so use the same for both.`;
    yield error(path, message);
  }
}

function* checkUnused({ spec, rules, failures }: CheckContext): Generator<Problem> {
  if (failures.touch(['mirrors'])) return;
  const { apt, aptSecurity, aptProxy, httpProxy, noProxy } = spec.mirrors;
  if (aptSecurity && !apt)
    yield error(['mirrors', 'aptSecurity'], 'mirrors.aptSecurity needs mirrors.apt. Add it.');
  if (noProxy.length > 0 && !httpProxy && !aptProxy) {
    const message = 'mirrors.noProxy has no effect without mirrors.httpProxy or mirrors.aptProxy.';
    yield warning(['mirrors', 'noProxy'], message);
  }
  if (apt && rules.nodes.ownSystem && spec.pools.every(({ role }) => runsKubernetes(role))) {
    const message = `mirrors.apt has no effect: ${rules.name} has no apt, and the spec has no load balancers.`;
    yield warning(['mirrors', 'apt'], message);
  }
}

export function* checkMirrors(context: CheckContext): Generator<Problem> {
  yield* checkRegistries(context);
  yield* checkSharedHosts(context);
  yield* checkUnused(context);
}
