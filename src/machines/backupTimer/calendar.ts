import { cronFields } from '../../spec/cron';

const WEEKDAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

function listOf(values: number[], possible: number): string {
  if (values.length === possible) return '*';
  return values.map((value) => String(value).padStart(2, '0')).join(',');
}

/**
 * Converts a cron schedule to values for systemd's `OnCalendar=`. Given both days and weekdays,
 * cron matches either but systemd requires both, so each gets its own value.
 */
export function calendarOf(schedule: string): string[] {
  const { minutes, hours, months, days, weekdays } = cronFields(schedule);
  const time = `${listOf(hours, 24)}:${listOf(minutes, 60)}:00 UTC`;
  const on = (day: string): string => `*-${listOf(months, 12)}-${day} ${time}`;
  if (!days && !weekdays) return [on('*')];
  const names = weekdays?.map((day) => WEEKDAYS[day]).join(',');
  return [...(days ? [on(listOf(days, 31))] : []), ...(names ? [`${names} ${on('*')}`] : [])];
}
