/** `backup.schedule`: five fields of cron, in UTC. */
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

// The library also takes L, # and H, which cron itself does not have.
const ITEM = /^(\*|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(\/\d+)?$/;

/** The values at which a schedule is due. Sunday is 0. */
export interface CronFields {
  minutes: number[];
  hours: number[];
  months: number[];
  /** Undefined for `*`. When both kinds of day are given, a day that matches either is due. */
  days?: number[];
  weekdays?: number[];
}

function parse(schedule: string, currentDate?: Date): CronExpression {
  return CronExpressionParser.parse(schedule, { tz: 'UTC', currentDate });
}

/** The five fields in one spelling, or why the text is not a schedule. */
export function readSchedule(written: string): { schedule: string } | { fault: string } {
  const text = written.toLowerCase();
  if (text.startsWith('@') && !NICKNAMES.has(text)) {
    return { fault: `The names are ${[...NICKNAMES.keys()].join(', ')}.` };
  }
  const fields = (NICKNAMES.get(text) ?? text).split(/\s+/);
  if (fields.length !== 5) {
    return { fault: 'Its five fields are the minute, hour, day, month and day of the week.' };
  }
  if (!fields.flatMap((field) => field.split(',')).every((item) => ITEM.test(item))) {
    return { fault: 'A field takes only *, numbers, three-letter names, ranges, steps and lists.' };
  }
  const [minute, hour, day, month, weekday] = fields;
  try {
    // The library refuses a day that none of the months has, so the two are read apart first.
    parse(`${minute} ${hour} ${day} * *`);
    parse(`* * * ${month} ${weekday}`);
  } catch {
    const ranges = 'minute 0-59, hour 0-23, day 1-31, month 1-12, and day of the week 0-7';
    return { fault: `The fields take ${ranges}. A range rises, and a list names a value once.` };
  }
  const schedule = fields.join(' ');
  try {
    parse(schedule).next();
  } catch {
    return { fault: 'It would never be due, since none of its months has that day.' };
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
