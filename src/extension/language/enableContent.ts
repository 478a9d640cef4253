import * as vscode from 'vscode';
import { z } from 'zod';
import { commandToEnable } from '../../operations/storageContent';
import * as proxmox from '../../proxmox/storage';
import type { MissingContent } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { findTarget } from '../editor/target';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { ErrorWithOffers, inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { confirm } from '../ui/prompts';

const request = z.object({ spec: z.string(), storage: z.string(), content: z.array(z.string()) });

export type ContentRequest = z.infer<typeof request>;

async function requirePrivilege(
  { session: { client } }: Target,
  missing: MissingContent,
  signal: AbortSignal,
): Promise<void> {
  const command = await commandToEnable(client, missing, signal);
  if (!command) return;
  throw new ErrorWithOffers(
    new SlipwayError(
      'The Proxmox user or token lacks Datastore.Allocate on /storage, so nothing was changed.',
      {
        hint: `On a Proxmox host, run: ${command}`,
      },
    ),
    [{ title: 'Copy Command', run: () => vscode.env.clipboard.writeText(command) }],
  );
}

/** The quick fix for a storage that lacks a content type. */
export async function enableContent(services: Services, argument: unknown): Promise<void> {
  const { data } = request.safeParse(argument);
  if (!data)
    throw new SlipwayError('This command runs only from the quick fix on a storage in a spec.');
  const { storage, content } = data;
  const target = await findTarget(services, vscode.Uri.parse(data.spec, true));
  const { file, connection, session } = target;
  await withProgress(`Reading ${connection.name}`, ({ signal }) =>
    requirePrivilege(target, data, signal),
  );

  const types = `${listInWords(content)} content`;
  const effect =
    'This changes the storage for every host and user. Its current content types and data are kept.';
  await confirm(`Allow ${types} on the storage ${storage} of ${connection.name}?`, effect, 'Allow');
  await withProgress(`Changing the storage ${storage}`, async ({ signal }) => {
    for (const type of content) await proxmox.enableContent(session.client, storage, type, signal);
  });
  // This makes the live check read Proxmox again, bypassing its cache.
  services.diagnostics.show(file.uri, file.problems);
  inform(services.log, `The storage ${storage} now allows ${types}.`);
}
