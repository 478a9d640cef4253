export type PveVersion = 8 | 9;

function prefixed(prefix: string, names: string): string[] {
  return names.split(' ').map((name) => `${prefix}.${name}`);
}

const guestConfig = prefixed('VM.Config', 'CDROM CPU Cloudinit Disk HWType Memory Network Options');
const datastore = prefixed('Datastore', 'Allocate AllocateSpace AllocateTemplate Audit');
const guestLife = prefixed('VM', 'Allocate Audit Clone Console Migrate PowerMgmt Snapshot');

function guestPrivileges(pve: PveVersion): string[] {
  const agent = prefixed('VM.GuestAgent', 'Audit FileRead FileSystemMgmt FileWrite Unrestricted');
  return [
    ...guestConfig,
    ...guestLife,
    ...prefixed('VM', 'Backup Snapshot.Rollback'),
    ...(pve === 8 ? ['VM.Monitor'] : [...agent, 'VM.Replicate']),
  ];
}

export function allPrivileges(pve: PveVersion): string[] {
  return [
    ...guestPrivileges(pve),
    ...datastore,
    ...prefixed('Sys', 'AccessNetwork Audit Console Incoming Modify PowerMgmt Syslog'),
    ...prefixed('SDN', 'Allocate Audit Use'),
    ...prefixed('Pool', 'Allocate Audit'),
    ...prefixed('Mapping', 'Audit Modify Use'),
    ...prefixed('Realm', 'Allocate AllocateUser'),
    'Group.Allocate',
    'Permissions.Modify',
    'User.Modify',
  ];
}

const beyondAdmin =
  /^(Sys\.(AccessNetwork|Incoming|Modify|PowerMgmt)|Realm\.Allocate|(Mapping|Permissions)\.Modify)$/;

/** The built-in roles that matter here, and `Provisioner`, which the demo's user holds. */
export function rolesOf(pve: PveVersion): Record<string, string[]> {
  const all = allPrivileges(pve);
  return {
    NoAccess: [],
    Administrator: all,
    PVEAdmin: all.filter((privilege) => !beyondAdmin.test(privilege)),
    PVEAuditor: all.filter((privilege) => privilege.endsWith('.Audit')),
    PVEVMAdmin: guestPrivileges(pve),
    PVEDatastoreAdmin: datastore,
    PVEDatastoreUser: prefixed('Datastore', 'AllocateSpace Audit'),
    PVESDNUser: prefixed('SDN', 'Audit Use'),
    PVEPoolAdmin: prefixed('Pool', 'Allocate Audit'),
    PVEMappingUser: prefixed('Mapping', 'Audit Use'),
    PVETemplateUser: prefixed('VM', 'Audit Clone'),
    Provisioner: [
      ...guestConfig,
      ...guestLife,
      ...datastore,
      ...(pve === 8 ? ['VM.Monitor'] : prefixed('VM.GuestAgent', 'Audit FileRead Unrestricted')),
      ...prefixed('Sys', 'AccessNetwork Audit Console Modify'),
      ...prefixed('Pool', 'Allocate Audit'),
      ...prefixed('Mapping', 'Audit Use'),
      'SDN.Use',
      // These are needed to create the CSI plugin's own user.
      'Permissions.Modify',
      'Realm.AllocateUser',
      'User.Modify',
    ],
  };
}
