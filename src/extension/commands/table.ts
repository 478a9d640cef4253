import type { Services } from '../services';
import type { CommandId } from '../ui/commands';

/** `argument` is the file or rows that a menu was opened on. It is undefined from the palette. */
export type Command = (services: Services, argument: unknown) => unknown;

type Loader = () => Promise<Command>;

/** Every command in package.json. Each loads when it is first run, to keep activation quick. */
export const COMMANDS = {
  'slipway.addConnection': async () => (await import('./addConnection')).addConnection,
  'slipway.removeConnection': async () => (await import('./removeConnection')).removeConnection,
  'slipway.refresh': async () => (await import('./refresh')).refresh,
  'slipway.planCluster': async () => (await import('./planCluster')).planCluster,
  'slipway.provisionCluster': async () => (await import('./provisionCluster')).provisionCluster,
  'slipway.destroyCluster': async () => (await import('./destroyCluster')).destroyCluster,
  'slipway.mergeKubeconfig': async () => (await import('./mergeKubeconfig')).mergeKubeconfig,
  'slipway.undoKubeconfigMerge': async () =>
    (await import('../kubeconfig/undo')).undoKubeconfigMerge,
  'slipway.editConnection': async () => (await import('./editConnection')).editConnection,
  'slipway.logIn': async () => (await import('./logIn')).logIn,
  'slipway.reviewCertificate': async () => (await import('./reviewCertificate')).reviewCertificate,
  'slipway.createToken': async () => (await import('./createToken')).createToken,
  'slipway.showTokenCommands': async () => (await import('./createToken')).showTokenCommands,
  'slipway.groupInventory': async () => (await import('./arrangeInventory')).groupInventory,
  'slipway.filterInventory': async () => (await import('./arrangeInventory')).filterInventory,
  'slipway.clearInventoryFilter': async () =>
    (await import('./arrangeInventory')).clearInventoryFilter,
  'slipway.startGuest': async () => (await import('./power')).startGuest,
  'slipway.resumeGuest': async () => (await import('./power')).resumeGuest,
  'slipway.shutDownGuest': async () => (await import('./power')).shutDownGuest,
  'slipway.stopGuest': async () => (await import('./power')).stopGuest,
  'slipway.rebootGuest': async () => (await import('./power')).rebootGuest,
  'slipway.takeSnapshot': async () => (await import('./snapshots')).takeSnapshot,
  'slipway.rollBackSnapshot': async () => (await import('./snapshots')).rollBackSnapshot,
  'slipway.showSnapshots': async () => (await import('./snapshots')).showSnapshots,
  'slipway.deleteSnapshots': async () => (await import('./snapshots')).deleteSnapshots,
  'slipway.migrateGuest': async () => (await import('./migrateGuest')).migrateGuest,
  'slipway.viewConfig': async () => (await import('./viewConfig')).viewConfig,
  'slipway.viewTasks': async () => (await import('./viewTasks')).viewTasks,
  'slipway.copyAddress': async () => (await import('./copyAddress')).copyAddress,
  'slipway.openWebUi': async () => (await import('./openWebUi')).openWebUi,
  'slipway.openConsole': async () => (await import('./openConsole')).openConsole,
  'slipway.openHostShell': async () => (await import('./openConsole')).openHostShell,
  'slipway.openSshTerminal': async () => (await import('./openSshTerminal')).openSshTerminal,
  'slipway.tailCloudInit': async () => (await import('./tailCloudInit')).tailCloudInit,
  'slipway.mergeKubeconfigFile': async () =>
    (await import('./mergeKubeconfigFile')).mergeKubeconfigFile,
  'slipway.openKubectlTerminal': async () =>
    (await import('./openKubectlTerminal')).openKubectlTerminal,
  'slipway.openClusterSpec': async () => (await import('./openClusterSpec')).openClusterSpec,
  'slipway.tryDemo': async () => (await import('./tryDemo')).tryDemo,
  'slipway.stopDemo': async () => (await import('./stopDemo')).stopDemo,
  'slipway.showLog': async () => (await import('./showLog')).showLog,
  'slipway.exportSecrets': async () => (await import('./secrets')).exportSecrets,
  'slipway.importSecrets': async () => (await import('./secrets')).importSecrets,
  'slipway.deleteVolume': async () => (await import('./deleteVolume')).deleteVolume,
  'slipway.stopCluster': async () => (await import('./stopCluster')).stopCluster,
  'slipway.startCluster': async () => (await import('./startCluster')).startCluster,
  'slipway.backUpCluster': async () => (await import('./backUpCluster')).backUpCluster,
  'slipway.restoreCluster': async () => (await import('./restoreCluster')).restoreCluster,
  'slipway.replaceMachine': async () => (await import('./replaceMachine')).replaceMachine,
  'slipway.adoptMachine': async () => (await import('./adoptMachine')).adoptMachine,
  'slipway.giveUpLostHost': async () => (await import('./hosts')).giveUpLostHost,
  'slipway.revokeKey': async () => (await import('./revokeKey')).revokeKey,
  'slipway.uninstallAddon': async () => (await import('./uninstallAddon')).chooseAndUninstall,
  'slipway.patchCluster': async () => (await import('./patchCluster')).patchCluster,
  'slipway.upgradeCluster': async () => (await import('./upgradeCluster')).upgradeCluster,
  'slipway.restartCluster': async () => (await import('./restartCluster')).restartCluster,
  'slipway.renewCertificates': async () => (await import('./renewCertificates')).renewCertificates,
  'slipway.recoverSecrets': async () => (await import('./secrets')).recoverSecrets,
  'slipway.drainHost': async () => (await import('./hosts')).drainHost,
  'slipway.restoreHost': async () => (await import('./hosts')).restoreHost,
  'slipway.runDoctor': async () => (await import('./runDoctor')).runDoctor,
  'slipway.openWebConsole': async () => (await import('./webConsole')).openWebConsole,
  'slipway.copyAdminPassword': async () => (await import('./webConsole')).copyAdminPassword,
  'slipway.showGeneratedFiles': async () =>
    (await import('../language/showGeneratedFiles')).showGeneratedFiles,
  'slipway.enableContent': async () => (await import('../language/enableContent')).enableContent,
  'slipway.newCluster': async () => (await import('../newCluster/newCluster')).newCluster,
  'slipway.showClusterPanel': async () => (await import('./showClusterPanel')).showClusterPanel,
} satisfies Record<CommandId, Loader> & Record<`slipway.${string}`, Loader>;
