/** The forms of `ip link` and `ip address` that change a link until the next boot. */
import { notSimulated, ProgramError, requireRoot, type Program } from '../shell/process';
import type { Link } from '../system';

function linkCalled(name: string | undefined, process: Parameters<Program>[1]): Link {
  requireRoot(process, 'RTNETLINK answers: Operation not permitted');
  const link = process.system.links.find((candidate) => candidate.name === name);
  if (!link) throw new ProgramError(`Cannot find device "${name}"`);
  return link;
}

export const setLink: Program = (args, process) => {
  const command = args.join(' ');
  const [whole, name, newName] =
    /^dev (\S+) (?:down name (\S+)|up(?: mtu \d+)?)$/.exec(command) ?? [];
  if (!whole) throw notSimulated(`the command 'link set ${command}'`);
  const link = linkCalled(name, process);
  link.name = newName ?? link.name;
};

export const replaceAddress: Program = ([cidr = '', dev, name], process) => {
  const [address = '', prefix] = cidr.split('/');
  if (dev !== 'dev' || !prefix) throw notSimulated(`the address '${cidr}' without a device`);
  const link = linkCalled(name, process);
  const others = link.addresses.filter((one) => one.address !== address);
  link.addresses = [...others, { address, prefix: Number(prefix) }];
};
