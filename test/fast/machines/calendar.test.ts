import fc from 'fast-check';
import { expect, it } from 'vitest';
import { calendarOf } from '../../../src/machines/backupTimer/calendar';
import { lastDueBefore, nextDueAfter } from '../../../src/spec/cron';
import { schedules, times } from '../../support/schedules';

const DAY_MS = 24 * 60 * 60 * 1000;

/** As systemd.time(7) has it: every part must match. The real tier asks systemd itself. */
function elapsesAt(calendar: string, time: Date) {
  const [, weekdays = '*', ...lists] = /^(?:(\S+) )?\*-(\S+)-(\S+) (\S+):(\S+):00 UTC$/.exec(
    calendar,
  )!;
  const parts = time.toISOString().split(/\D/).slice(1, 5);
  const has = (list, value) => list === '*' || list.split(',').includes(value);
  const isWeekday = has(weekdays, time.toUTCString().slice(0, 3));
  return isWeekday && lists.every((list, index) => has(list, parts[index]));
}

it.each([
  ['* * * * *', ['*-*-* *:*:00 UTC']],
  ['*/20 8-10 * jan mon-wed', ['Mon,Tue,Wed *-01-* 08,09,10:00,20,40:00 UTC']],
  ['0 0 * * 6-7', ['Sun,Sat *-*-* 00:00:00 UTC']],
  ['5 4 13 * fri', ['*-*-13 04:05:00 UTC', 'Fri *-*-* 04:05:00 UTC']],
])('writes %s as %j', (schedule, expected) => {
  expect(calendarOf(schedule)).toEqual(expected);
});

it('elapses when the schedule is due, and at no time between', () => {
  const agrees = fc.property(schedules, times, (schedule, time) => {
    const elapses = (at) => calendars.some((calendar) => elapsesAt(calendar, new Date(at)));
    const calendars = calendarOf(schedule);
    const next = nextDueAfter(schedule, time).getTime();
    const last = lastDueBefore(schedule, new Date(next)).getTime();
    expect([elapses(last), elapses(next)]).toEqual([true, true]);

    // The same time on each day between, and each minute of the last hours.
    const between = [];
    for (let at = next - DAY_MS; at > last; at -= DAY_MS) between.push(at);
    for (let at = next - 60_000; at > Math.max(last, next - DAY_MS / 8); at -= 60_000)
      between.push(at);
    expect(between.filter(elapses)).toEqual([]);
  });
  fc.assert(agrees, { numRuns: 100 });
});
