export const MIB = 1024 ** 2;
export const GIB = 1024 ** 3;

export function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  const minutes = `${Math.floor(seconds / 60)} min`;
  return seconds % 60 === 0 ? minutes : `${minutes} ${seconds % 60} s`;
}

/** Rounded down, as in "5 hours". */
export function formatAge(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return plural(Math.floor(hours / 24), 'day');
  if (hours >= 2) return plural(hours, 'hour');
  return minutes > 0 ? plural(minutes, 'minute') : 'under a minute';
}

/** Such as "2026-01-02 03:04:05". */
export function formatUtc(time: Date): string {
  return time.toISOString().replace('T', ' ').slice(0, -'.000Z'.length);
}

export function formatBytes(bytes: number): string {
  if (bytes < GIB) return `${Math.round(bytes / MIB)} MiB`;
  if (bytes < 1024 * GIB) return `${Number((bytes / GIB).toFixed(1))} GiB`;
  return `${Number((bytes / GIB / 1024).toFixed(1))} TiB`;
}

/** Also uses KiB, because a file can be much smaller than 1 MiB. */
export function formatFileSize(bytes: number): string {
  return bytes < MIB ? `${Math.ceil(bytes / 1024)} KiB` : formatBytes(bytes);
}

/** `plural(2, 'machine')` is "2 machines". */
export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b and c". */
export function listInWords(items: readonly string[], joiner: 'and' | 'or' = 'and'): string {
  if (items.length <= 1) return items.join('');
  return `${items.slice(0, -1).join(', ')} ${joiner} ${items.at(-1)}`;
}
