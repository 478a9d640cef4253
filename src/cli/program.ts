import { Command, InvalidArgumentError, Option } from 'commander';
import { description, version } from '../../package.json';
import { handle } from './action';
import { accessList, accessRevoke } from './commands/access';
import { addAddonCommands } from './commands/addon';
import { adopt } from './commands/adopt';
import { apply } from './commands/apply';
import { backup } from './commands/backup';
import { serialConsole } from './commands/console';
import { demo } from './commands/demo';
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
      `Give a ${isWhole ? 'whole ' : ''}number from ${least} to ${most}.`,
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
    .option('-y, --yes', 'replace a server or a login that you edited, without asking')
    .option('--separate-file', 'write one file for this cluster, and leave the main one alone')
    .option('--switch-context', 'make it the current context');
}

function addReviewCommands(program: Command): void {
  const planning = givingUp(selecting(onSpec(program, 'plan', 'show what apply would change')));
  handle(
    planning.option('--exit-code', 'exit with 3 if there are changes, or with 1 if it cannot tell'),
    plan,
  );
  const rendering = onSpec(program, 'render', 'print the generated files, with secrets masked');
  handle(rendering.argument('[machine]', 'only those of this machine'), render);
}

function addApplyCommands(program: Command): void {
  const applying = (command: Command): Command =>
    deleting(command)
      .option('--no-merge', 'leave your kubeconfig alone')
      .option('--allow-delete', 'with --yes: delete the machines that the spec no longer has');
  handle(
    givingUp(selecting(applying(onSpec(program, 'apply', 'make the cluster as specified')))),
    apply,
  );
  const replacing = onSpec(
    program,
    'replace',
    'delete and recreate machines in turn, and apply the rest',
  );
  replacing
    .argument('[name]', 'a machine or a pool')
    .option('--outdated', 'those that lack a setting which only new machines get');
  handle(applying(replacing), replace);
  const adopting = onSpec(
    program,
    'adopt',
    'make your container a node, or take back a machine that was restored or lost its record',
  );
  adopting.argument('<machine>', 'its name').argument('<vmid>', 'the guest to adopt');
  handle(changing(adopting), adopt);
}

function addKubeconfigCommands(program: Command): void {
  const group = program.command('kubeconfig').description('merge credentials into your kubeconfig');
  const get = onSpec(group, 'get', "fetch a cluster's kubeconfig and merge it");
  get.option('--name <name>', "the context's name (default: the cluster's)");
  handle(merging(get), kubeconfigGet);

  const merge = group
    .command('merge')
    .description("merge a file's current context under a name")
    .argument('<file>', 'a kubeconfig')
    .requiredOption('--name <name>', 'the name for its cluster, user and context')
    .option('--server <url>', "the API's address, in place of the file's");
  handle(merging(merge), kubeconfigMerge);
}

function addGuestCommands(program: Command): void {
  const onGuest = (name: string, summary: string): Command =>
    program.command(name).description(summary).argument('<guest>', 'a VMID or a name');
  handle(onGuest('console', "open a guest's serial console; Ctrl+] leaves it"), serialConsole);
  const following = onGuest('logs', "follow a guest's cloud-init output to its verdict");
  handle(following.option('--user <name>', 'the user for SSH'), logs);
}

function addAccessCommands(program: Command): void {
  const access = program.command('access').description("the SSH keys of a cluster's machines");
  handle(onSpec(access, 'list', 'read them from the machines'), accessList);
  const revoking = onSpec(access, 'revoke', 'take one off every machine, for good');
  handle(changing(revoking.argument('<fingerprint>', 'as the list shows it')), accessRevoke);
  const loggingIn = onSpec(program, 'ssh', 'open a shell on a machine, or run one command there');
  handle(loggingIn.argument('<machine>', 'its name').argument('[command...]', 'after --'), ssh);
}

function addKeptDataCommands(program: Command): void {
  const secrets = program
    .command('secrets')
    .description('the secrets of a Talos or OKD cluster, which this computer keeps');
  handle(onSpec(secrets, 'export', 'write them to a new file').argument('<file>'), secretsExport);
  handle(onSpec(secrets, 'password', "print the web console's password"), secretsPassword);
  const importing = onSpec(secrets, 'import', 'keep them on this computer').argument('<file>');
  handle(
    importing.option('-y, --yes', 'accepted for scripts; an import never asks'),
    secretsImport,
  );
  const recovering = onSpec(secrets, 'recover', 'read them from a running control plane')
    .option('--config <file>', "an administrator's client config (default: the client's own)")
    .option('-y, --yes', 'accepted for scripts; recovering never asks');
  handle(recovering, secretsRecover);

  const volume = program.command('volume').description('the volumes that outlive a cluster');
  const deletion = onSpec(volume, 'delete', "delete a volume's disk, with all its data").argument(
    '<name>',
  );
  handle(deletion.option('-y, --yes', 'do not ask for confirmation'), volumeDelete);
}

function addBackupAndPowerCommands(program: Command): void {
  const saving = onSpec(program, 'backup', 'save etcd or PostgreSQL, with its keys, to a file')
    .option('-o, --output <file>', 'a new file (default: one in SLIPWAY_HOME/backups)')
    .option('--list', 'list the backups in the bucket and on this computer')
    .option('-y, --yes', 'accepted for scripts; a backup never asks');
  handle(saving, backup);
  const restoring = onSpec(program, 'restore', 'take the cluster back to a backup, or rebuild it')
    .argument('<backup>', 'a file, a name from `backup --list`, latest, or - for standard input')
    .option('--identity <file>', 'the age identity that decrypts it')
    .option('--no-merge', 'leave your kubeconfig alone');
  handle(givingUp(deleting(restoring)), restore);
  handle(changing(onSpec(program, 'stop', 'shut the cluster down, workers first')), stop);
  handle(changing(onSpec(program, 'start', 'start the cluster, workers last')), start);
}

function addDemoCommands(program: Command): void {
  const group = program.command('demo').description('provision an example on a simulated Proxmox');
  handle(changing(group), demo);
  const serve = group
    .command('serve')
    .description('run the simulated Proxmox until stopped')
    .option('--hosts <n>', 'how many hosts', numberFrom(1, 64))
    .option('--guests <n>', 'how many more guests', numberFrom(0, 50_000))
    .addOption(new Option('--pve <major>', 'the Proxmox VE version').choices(['8', '9']))
    .addOption(new Option('--stock', 'one freshly installed host').conflicts('hosts'))
    .option('--time-scale <x>', '1 is lifelike, 0 removes the delays', numberFrom(0, 100, false));
  handle(serve, demoServe);
}

export function createProgram(): Command {
  const program = new Command('slipway').description(description).version(version).exitOverride();
  handle(onSpec(program, 'validate', 'check a spec, offline'), validate);
  addReviewCommands(program);
  addApplyCommands(program);
  const reporting = onSpec(program, 'status', 'show the machines and their nodes');
  handle(reporting.option('--check', 'exit with 1 unless the cluster is ready'), status);
  handle(givingUp(deleting(onSpec(program, 'destroy', "delete the cluster's machines"))), destroy);
  handle(program.command('inventory').description('list hosts and guests'), inventory);
  handle(program.command('doctor').description('check your Proxmox, changing nothing'), doctor);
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
