import { ACCESS_FIELDS, type AccessField } from '../connections/accessFields';
import { askServer } from '../connections/askServer';
import type { StoredConnection } from '../connections/store';
import type { Services } from '../services';
import { ask, choose, orNothing, type Choice } from '../ui/prompts';
import { connectionToChange } from './connectionToChange';
import { replaceLogin } from './logIn';

type Edit = () => Promise<void>;

function editAccess(
  { connections }: Services,
  connection: StoredConnection,
  field: AccessField,
): Promise<void> {
  const before = connection.access?.[field.key] ?? '';
  return ask({
    title: `${field.label} for ${connection.name}`,
    prompt: `${field.prompt} Leave this empty to use ${field.variable}.`,
    placeholder: field.placeholder,
    value: before,
    holdsSecret: field.holdsSecret,
    async accept(typed) {
      const text = typed.trim();
      // A proxy is shown without its credentials, so saving the same text would drop them.
      if (text === before) return;
      const value = text === '' ? undefined : await field.read(text);
      await connections.setAccess(connection, { [field.key]: value });
    },
  });
}

function editsOf(services: Services, connection: StoredConnection): Choice<Edit | undefined>[] {
  const { name, endpoint, login, access } = connection;
  const rename: Edit = () =>
    ask({
      title: `Rename ${name}`,
      prompt: 'Enter a new name. Specs refer to this connection by name, in proxmox.connection.',
      value: name,
      accept: (text) => services.connections.rename(connection, text.trim()),
    });
  // The stored secret is never sent to another address.
  const move: Edit = async () =>
    replaceLogin(services, connection, await askServer(`Address of ${name}`));
  const logIn: Edit = () => replaceLogin(services, connection, connection);
  return [
    { label: 'Name', description: name, value: rename },
    { label: 'Address', description: endpoint, value: move },
    { label: 'Credentials', description: `${login.user} (${login.kind})`, value: logIn },
    ...ACCESS_FIELDS.map((field) => ({
      label: field.label,
      description: access?.[field.key] ?? `not set (${field.variable})`,
      value: () => editAccess(services, connection, field),
    })),
    { label: 'Done', value: undefined },
  ];
}

export async function editConnection(services: Services, argument: unknown): Promise<void> {
  const chosen = await connectionToChange(services, argument, 'Edit Connection');
  for (;;) {
    const connection = services.connections.stored(chosen);
    const edits = editsOf(services, connection);
    const edit = await choose(`Edit ${connection.name}`, 'Choose what to change', edits);
    if (!edit) return;
    await orNothing(edit());
  }
}
