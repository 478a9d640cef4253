import fc from 'fast-check';
import { readSchedule } from '../../src/spec/cron';

function field(least: number, most: number, names: string[] = []) {
  const number = fc.integer({ min: least, max: most });
  const step = fc.integer({ min: 1, max: most });
  const range = fc.tuple(number, number).map(([a, b]) => `${Math.min(a, b)}-${Math.max(a, b)}`);
  const item = fc.oneof(
    number.map(String),
    range,
    step.map((size) => `*/${size}`),
    fc.tuple(range, step).map((parts) => parts.join('/')),
    ...(names.length > 0 ? [fc.constantFrom(...names)] : []),
  );
  const list = fc.array(item, { minLength: 1, maxLength: 2 }).map((items) => items.join(','));
  return fc.oneof(fc.constant('*'), list);
}

/** Generates any value that `backup.schedule` accepts. */
export const schedules = fc
  .tuple(
    field(0, 59),
    field(0, 23),
    field(1, 31),
    field(1, 12, ['jan', 'feb', 'oct-dec']),
    field(0, 7, ['sun', 'sat', 'mon-fri']),
  )
  .map((fields) => fields.join(' '))
  .filter((schedule) => 'schedule' in readSchedule(schedule));

export const times = fc
  .integer({ min: Date.UTC(2026, 0) / 1000, max: Date.UTC(2034, 0) / 1000 })
  .map((seconds) => new Date(seconds * 1000));
