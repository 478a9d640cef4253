/** Describes JSON by the names and types of its fields, so that no value reaches a report. */
import { groupBy } from '../../support/collections';

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function objectShape(objects: Record<string, unknown>[]): string {
  const fields = groupBy(objects.flatMap(Object.entries<unknown>), ([name]) => name);
  const described = [...fields].map(([name, entries]) => {
    const mark = entries.length < objects.length ? '?' : '';
    return `${name}${mark}: ${shapeOf(entries.map(([, value]) => value))}`;
  });
  return `{${described.sort().join(', ')}}`;
}

/** Describes all the values together. `name?` marks a field that only some of them have. */
export function shapeOf(values: unknown[]): string {
  const shapes = [...groupBy(values, typeOf)].map(([type, alike]) => {
    if (type === 'array') return `[${shapeOf(alike.flat())}]`;
    return type === 'object' ? objectShape(alike.filter(isObject)) : type;
  });
  return shapes.sort().join(' | ');
}

/** The objects in a reply: its rows, or the reply itself. */
export function rowsOf(reply: unknown): Record<string, unknown>[] {
  return [reply].flat().filter(isObject);
}

/** `field` may be a nested path, such as `outer.inner`. */
export function hasField(row: unknown, field: string): boolean {
  const step = (value: unknown, name: string): unknown =>
    isObject(value) ? value[name] : undefined;
  return field.split('.').reduce(step, row) !== undefined;
}
