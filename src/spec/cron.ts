/** Parses `backup.schedule`, a five-field cron expression in UTC. */
import { CronExpressionParser, type CronExpression } from 'cron-parser';

const NICKNAMES = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

// The library also accepts L, # and H, which standard cron does not support.
const ITEM = /^(\*|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(\/\d+)?$/;

/** The values at which a schedule is due. Sunday is 0. */
export interface CronFields {
  minutes: number[];
  hours: number[];
  months: number[];
  /** Undefined for `*`. If both `days` and `weekdays` are set, a day that matches either is due. */
  days?: number[];
  weekdays?: number[];
}

function parse(schedule: string, currentDate?: Date): CronExpression {
  return CronExpressionParser.parse(schedule, { tz: 'UTC', currentDate });
}

/** Returns the five fields in normalized form, or the reason why the schedule is invalid. */
export function readSchedule(written: string): { schedule: string } | { fault: string } {
  const text = written.toLowerCase();
  if (text.startsWith('@') && !NICKNAMES.has(text)) {
    return { fault: `The supported names are ${[...NICKNAMES.keys()].join(', ')}.` };
  }
  const fields = (NICKNAMES.get(text) ?? text).split(/\s+/);
  if (fields.length !== 5) {
    return { fault: 'It needs five fields: minute, hour, day, month and day of the week.' };
  }
  if (!fields.flatMap((field) => field.split(',')).every((item) => ITEM.test(item))) {
    return { fault: 'A field takes only *, numbers, three-letter names, ranges, steps and lists.' };
  }
  const [minute, hour, day, month, weekday] = fields;
  try {
    // The library refuses an impossible date, so validate the day and the month separately first.
    parse(`${minute} ${hour} ${day} * *`);
    parse(`* * * ${month} ${weekday}`);
  } catch {
    const ranges = 'minute 0-59, hour 0-23, day 1-31, month 1-12, and day of the week 0-7';
    return {
      fault: `The valid values are ${ranges}. A range must ascend, and a list must not repeat a value.`,
    };
  }
  const schedule = fields.join(' ');
  try {
    parse(schedule).next();
  } catch {
    return { fault: 'It would never run, because none of its months has that day.' };
  }
  return { schedule };
}

export function cronFields(schedule: string): CronFields {
  const { minute, hour, dayOfMonth, month, dayOfWeek } = parse(schedule).fields;
  const weekdays = new Set(dayOfWeek.values.map((value) => Number(value) % 7));
  return {
    minutes: [...minute.values],
    hours: [...hour.values],
    months: [...month.values],
    days: dayOfMonth.isWildcard ? undefined : dayOfMonth.values.map(Number),
    weekdays: dayOfWeek.isWildcard ? undefined : [...weekdays].sort((a, b) => a - b),
  };
}

/** The last time that the schedule was due, strictly before `date`. */
export function lastDueBefore(schedule: string, date: Date): Date {
  return parse(schedule, date).prev().toDate();
}

/** The next time that the schedule is due, strictly after `date`. */
export function nextDueAfter(schedule: string, date: Date): Date {
  return parse(schedule, date).next().toDate();
}
