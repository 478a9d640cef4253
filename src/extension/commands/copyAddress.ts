import * as vscode from 'vscode';
import { guestAddresses } from '../../machines/access/addresses';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { subjectOf } from '../guests/act';
import { guestsFor, isNoTemplate } from '../guests/choose';
import { titleOf } from '../inventory/guestText';
import type { Services } from '../services';
import { inform, warn } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';

const TITLE = 'Copy Address';

/** With several guests, copies the first address of each, one per line. */
export async function copyAddress(services: Services, argument: unknown): Promise<void> {
  const { connections, log } = services;
  const nodes = await guestsFor(services, argument, { title: TITLE, fits: isNoTemplate });
  const lists = await withProgress(`Reading the address of ${subjectOf(nodes)}`, ({ signal }) => {
    const reads = nodes.map(async ({ connection, guest }) => {
      return guestAddresses(await connections.session(connection), guest, signal);
    });
    return Promise.all(reads);
  });
  const without = nodes.filter((_, index) => lists[index]?.length === 0);
  const lack = `Proxmox reports no IP address for ${listInWords(without.map(({ guest }) => titleOf(guest)))}.`;
  if (without.length === nodes.length) {
    throw new SlipwayError(lack, {
      hint: 'A VM reports its addresses only while the QEMU guest agent is running.',
    });
  }

  let addresses = lists.flatMap((list) => list.slice(0, 1));
  if (nodes.length === 1 && lists.flat().length > 1) {
    const choices = lists.flat().map((address) => ({ label: address, value: address }));
    addresses = [await choose(TITLE, 'Choose an address', choices)];
  }
  await vscode.env.clipboard.writeText(addresses.join('\n'));
  const copied = `Copied ${listInWords(addresses)}.`;
  if (without.length > 0) warn(log, `${copied} ${lack}`);
  else inform(log, copied);
}
