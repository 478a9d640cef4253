import { Command, InvalidArgumentError, Option } from 'commander';
import { description, version } from '../../package.json';
import { handle, type Invocation } from './action';
import { accessList, accessRevoke } from './commands/access';
import { addAddonCommands } from './commands/addon';
import { adopt } from './commands/adopt';
import { apply } from './commands/apply';
import { backup } from './commands/backup';
import { serialConsole } from './commands/console';
import { demo } from './commands/demo';
import { demoPower } from './commands/demoPower';
import { demoServe } from './commands/demoServe';
import { destroy } from './commands/destroy';
import { doctor } from './commands/doctor';
import { addHostCommands } from './commands/host';
import { inventory } from './commands/inventory';
import { kubeconfigGet, kubeconfigMerge } from './commands/kubeconfig';
import { logs } from './commands/logs';
import { addMaintenanceCommands } from './commands/maintenance';
import { addMirrorCommands } from './commands/mirror';
import { plan } from './commands/plan';
import { start, stop } from './commands/power';
import { render } from './commands/render';
import { replace } from './commands/replace';
import { restore } from './commands/restore';
import { secretsExport, secretsImport, secretsPassword, secretsRecover } from './commands/secrets';
import { ssh } from './commands/ssh';
import { status } from './commands/status';
import { validate } from './commands/validate';
import { volumeDelete } from './commands/volume';
import { changing, givingUp, onSpec, selecting } from './options';

function numberFrom(least: number, most: number, isWhole = true): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? NaN : Number(text);
    if (value >= least && value <= most && (!isWhole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(
      `Use a ${isWhole ? 'whole ' : ''}number from ${least} to ${most}.`,
    );
  };
}

function deleting(command: Command): Command {
  return changing(command).option(
    '--delete-data',
    'also delete disks that were added in Proxmox, and local volumes',
  );
}

function merging(command: Command): Command {
  return command
    .option('-y, --yes', 'replace a server address or credentials that you edited, without asking')
    .option(
      '--separate-file',
      'write a separate kubeconfig for this cluster, and do not change your main one',
    )
    .option('--switch-context', 'make the merged context the current one');
}

function addReviewCommands(program: Command): void {
  const planning = givingUp(selecting(onSpec(program, 'plan', 'show what apply would change')));
  handle(
    planning.option(
      '--exit-code',
      'exit with 3 if there are changes, or with 1 if the comparison is incomplete',
    ),
    plan,
  );
  const rendering = onSpec(program, 'render', 'print the generated files, with secrets masked');
  handle(rendering.argument('[machine]', "print only this machine's files"), render);
}

function addApplyCommands(program: Command): void {
  const applying = (command: Command): Command =>
    deleting(command)
      .option('--no-merge', 'do not update your kubeconfig')
      .option('--allow-delete', 'with --yes: delete the machines that were removed from the spec');
  handle(
    givingUp(
      selecting(
        applying(onSpec(program, 'apply', 'create or update the cluster to match the spec')),
      ),
    ),
    apply,
  );
  const replacing = onSpec(
    program,
    'replace',
    'recreate machines in a rolling update, and apply the rest of the spec',
  );
  replacing
    .argument('[name]', 'the name of a machine or pool')
    .option('--outdated', 'replace every machine that lacks a setting which only new machines get');
  handle(applying(replacing), replace);
  const adopting = onSpec(
    program,
    'adopt',
    'adopt an existing container as a node, or a machine that was restored or lost its record',
  );
  adopting
    .argument('<machine>', "the machine's name in the spec")
    .argument('<vmid>', 'the VMID of the guest to adopt');
  handle(changing(adopting), adopt);
}

function addKubeconfigCommands(program: Command): void {
  const group = program.command('kubeconfig').description('merge credentials into your kubeconfig');
  const get = onSpec(group, 'get', "fetch a cluster's kubeconfig and merge it");
  get.option('--name <name>', "the context's name (default: the cluster's)");
  handle(merging(get), kubeconfigGet);

  const merge = group
    .command('merge')
    .description("merge a file's current context under a name that you choose")
    .argument('<file>', 'a kubeconfig file')
    .requiredOption('--name <name>', 'the name for the cluster, user and context')
    .option('--server <url>', "the API's address, instead of the one in the file");
  handle(merging(merge), kubeconfigMerge);
}

function addGuestCommands(program: Command): void {
  const onGuest = (name: string, summary: string): Command =>
    program.command(name).description(summary).argument('<guest>', 'a VMID or a name');
  handle(onGuest('console', "open a guest's serial console; press Ctrl+] to leave"), serialConsole);
  const following = onGuest(
    'logs',
    "follow a guest's cloud-init output until it succeeds or fails",
  );
  handle(following.option('--user <name>', 'the SSH user'), logs);
}

function addAccessCommands(program: Command): void {
  const access = program
    .command('access')
    .description("list and revoke the SSH keys of a cluster's machines");
  handle(
    onSpec(access, 'list', 'list the SSH keys that are installed on the machines'),
    accessList,
  );
  const revoking = onSpec(access, 'revoke', 'permanently remove an SSH key from every machine');
  handle(
    changing(
      revoking.argument('<fingerprint>', "the key's fingerprint, as `access list` shows it"),
    ),
    accessRevoke,
  );
  const loggingIn = onSpec(program, 'ssh', 'open a shell on a machine, or run one command there');
  handle(
    loggingIn
      .argument('<machine>', "the machine's name")
      .argument('[command...]', 'the command to run, after --'),
    ssh,
  );
}

function addKeptDataCommands(program: Command): void {
  const secrets = program
    .command('secrets')
    .description('manage the secrets of a Talos or OKD cluster, which are stored on this computer');
  handle(
    onSpec(secrets, 'export', 'write the secrets to a new file').argument('<file>'),
    secretsExport,
  );
  handle(onSpec(secrets, 'password', "print the web console's password"), secretsPassword);
  const importing = onSpec(secrets, 'import', 'store exported secrets on this computer').argument(
    '<file>',
  );
  handle(
    importing.option('-y, --yes', 'accepted for scripts; this command never prompts'),
    secretsImport,
  );
  const recovering = onSpec(
    secrets,
    'recover',
    'recover the secrets from a running control-plane node',
  )
    .option('--config <file>', "an administrator's client config (default: the client's own)")
    .option('-y, --yes', 'accepted for scripts; this command never prompts');
  handle(recovering, secretsRecover);

  const volume = program.command('volume').description('manage the volumes that outlive a cluster');
  const deletion = onSpec(volume, 'delete', "delete a volume's disk, with all its data").argument(
    '<name>',
  );
  handle(deletion.option('-y, --yes', 'do not ask for confirmation'), volumeDelete);
}

function addBackupAndPowerCommands(program: Command): void {
  const saving = onSpec(
    program,
    'backup',
    "back up etcd or PostgreSQL, and the cluster's keys, to a file",
  )
    .option('-o, --output <file>', 'the file to create (default: a file in SLIPWAY_HOME/backups)')
    .option('--list', 'list the backups in the bucket and on this computer')
    .option('-y, --yes', 'accepted for scripts; this command never prompts');
  handle(saving, backup);
  const restoring = onSpec(program, 'restore', 'restore or rebuild the cluster from a backup')
    .argument('<backup>', 'a file, a name from `backup --list`, latest, or - for standard input')
    .option('--identity <file>', 'the age identity that decrypts the backup')
    .option('--no-merge', 'do not update your kubeconfig');
  handle(givingUp(deleting(restoring)), restore);
  handle(changing(onSpec(program, 'stop', 'shut the cluster down, workers first')), stop);
  handle(changing(onSpec(program, 'start', 'start the cluster, workers last')), start);
}

function addDemoCommands(program: Command): void {
  const group = program
    .command('demo')
    .description('provision an example cluster on a simulated Proxmox');
  handle(changing(group), demo);
  const serve = group
    .command('serve')
    .description('run the simulated Proxmox until stopped')
    .option('--hosts <n>', 'the number of hosts', numberFrom(1, 64))
    .option('--guests <n>', 'the number of extra guests', numberFrom(0, 50_000))
    .addOption(new Option('--pve <major>', 'the Proxmox VE version').choices(['8', '9']))
    .addOption(new Option('--stock', 'simulate one freshly installed host').conflicts('hosts'))
    .option(
      '--time-scale <x>',
      'scale the simulated delays: 1 is realistic, and 0 removes them',
      numberFrom(0, 100, false),
    );
  handle(serve, demoServe);
  for (const power of ['off', 'on'] as const) {
    const command = group
      .command(`power-${power}`)
      .description(`power ${power} a host of the running demo`)
      .argument('<host>', 'the simulated host, such as pve3');
    handle(command, (invocation: Invocation) => demoPower(power, invocation));
  }
}

export function createProgram(): Command {
  const program = new Command('slipway').description(description).version(version).exitOverride();
  handle(onSpec(program, 'validate', 'check a spec without contacting Proxmox'), validate);
  addReviewCommands(program);
  addApplyCommands(program);
  const reporting = onSpec(program, 'status', 'show the machines and their nodes');
  handle(reporting.option('--check', 'exit with 1 unless the cluster is ready'), status);
  handle(givingUp(deleting(onSpec(program, 'destroy', "delete the cluster's machines"))), destroy);
  handle(program.command('inventory').description('list hosts and guests'), inventory);
  handle(
    program
      .command('doctor')
      .description('check whether Slipway will work with your Proxmox, without changing it'),
    doctor,
  );
  addBackupAndPowerCommands(program);
  addMaintenanceCommands(program);
  addAddonCommands(program);
  addHostCommands(program);
  addMirrorCommands(program);
  addGuestCommands(program);
  addAccessCommands(program);
  addKubeconfigCommands(program);
  addKeptDataCommands(program);
  addDemoCommands(program);
  return program;
}
