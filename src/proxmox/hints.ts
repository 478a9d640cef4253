const HINTS: [RegExp, string][] = [
  [
    /only root can|root@pam\)/i,
    'Proxmox allows this only to root@pam with a password, never to a token.',
  ],
  [
    /for modifying tag/,
    "Under Datacenter > Options, edit User Tag Access and Registered Tags to allow the tags slipway and slipway-<cluster>, the spec's tags, and the template's tags.",
  ],
  [
    /worker failed|unable to fork worker|user name not set/,
    "The host's API daemon keeps failing. Read `journalctl -u pvedaemon` on the host, then try again.",
  ],
  [/Permission check failed/, 'Grant the privilege in Proxmox under Datacenter > Permissions.'],
  [
    /no quorum|cluster not ready/i,
    'The Proxmox cluster has lost quorum. Bring its other hosts back online first.',
  ],
  [
    /can't lock file|lock request timeout/,
    'Another operation in Proxmox holds the lock. Try again when it has finished.',
  ],
  [
    /is locked \(/,
    'Wait for the task that locked the guest. If no task is running, unlock the guest with "qm unlock" or "pct unlock".',
  ],
  [
    /file changed? by other user/,
    'Someone else changed the same configuration at the same time. Try again.',
  ],
  [
    /(VM|CT) \d+ already exists/,
    'Another guest has this VMID. Run the command again to use a free VMID.',
  ],
  [
    /no space left|out of space|insufficient free space|quota exceeded/i,
    'Free some space on the storage, or choose another storage.',
  ],
  [/cannot allocate memory/i, 'Free some memory on the host, or give the guest less memory.'],
  [
    /checksum mismatch|refusing to override existing file/,
    'The file does not match the checksum. Check the URL, the checksum, and any existing file with the same name on the storage.',
  ],
  [
    /download failed/,
    'The Proxmox host downloads the file itself. Check the URL, and the DNS settings and internet access of that host.',
  ],
  [
    /does not support .*content|not configured for content-type/,
    'Allow this content type under Datacenter > Storage, or choose another storage.',
  ],
  [/non-(replicated|migratable) snapshot exists/, "Delete the guest's snapshots first."],
  [/VM is paused/, 'Resume the VM first, or stop it.'],
  [/powerdown failed/, 'The guest did not shut down when asked. Check its console, or stop it.'],
  [/protection mode enabled/, "Turn off Protection in the guest's Options first."],
  [
    /not implemented/,
    'This version of Proxmox does not support this API call. Slipway needs Proxmox VE 8 or 9.',
  ],
];

/** The next step for a known Proxmox error message. Undefined for any other message. */
export function hintFor(reason: string): string | undefined {
  return HINTS.find(([pattern]) => pattern.test(reason))?.[1];
}
