const HINTS: [RegExp, string][] = [
  [
    /only root can|root@pam\)/i,
    'Proxmox allows this only to root@pam with a password, never to a token.',
  ],
  [
    /for modifying tag/,
    "Allow the tags slipway and slipway-<cluster>, the spec's own, and those of its template, under Datacenter, Options, User Tag Access and Registered Tags.",
  ],
  [
    /worker failed|unable to fork worker|user name not set/,
    "The host's API daemon keeps failing. Read `journalctl -u pvedaemon` on the host, then try again.",
  ],
  [/Permission check failed/, 'Grant the privilege in Proxmox under Datacenter, Permissions.'],
  [
    /no quorum|cluster not ready/i,
    'The Proxmox cluster has lost quorum. Bring its other hosts back first.',
  ],
  [
    /can't lock file|lock request timeout/,
    'Other work holds the lock. Try again when it has ended.',
  ],
  [
    /is locked \(/,
    'Wait for the task that locked the guest. If none is running, unlock it with "qm unlock" or "pct unlock".',
  ],
  [/file changed? by other user/, 'Someone changed it at the same moment. Try again.'],
  [/(VM|CT) \d+ already exists/, 'Another guest has this VMID. Run again to take a free one.'],
  [
    /no space left|out of space|insufficient free space|quota exceeded/i,
    'Free some space on the storage, or choose another one.',
  ],
  [/cannot allocate memory/i, 'Free some memory on the host, or ask for less.'],
  [
    /checksum mismatch|refusing to override existing file/,
    'The file is not the one that the checksum describes. Check the address and the checksum, and any file of that name on the storage.',
  ],
  [
    /download failed/,
    'The Proxmox host downloads the file itself. Check the address, and the DNS and internet access of that host.',
  ],
  [
    /does not support .*content|not configured for content-type/,
    'Allow this content type under Datacenter, Storage, or choose another storage.',
  ],
  [/non-(replicated|migratable) snapshot exists/, "Delete the guest's snapshots first."],
  [/VM is paused/, 'Resume it first, or stop it.'],
  [/powerdown failed/, 'The guest did not shut down when asked. Look at its console, or stop it.'],
  [/protection mode enabled/, "Turn off Protection in the guest's Options first."],
  [/not implemented/, 'This version of Proxmox lacks the call. Slipway needs Proxmox VE 8 or 9.'],
];

/** The next step for a failure that Proxmox words like this, if it is a known one. */
export function hintFor(reason: string): string | undefined {
  return HINTS.find(([pattern]) => pattern.test(reason))?.[1];
}
