/** Compares versions as Debian policy defines, which is how apt chooses the newest. */

/** A tilde sorts before the end of the string, and letters sort before other characters. */
function rankOf(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === '~') return -1;
  return character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

function compareText(one: string, other: string): number {
  for (let index = 0; index < Math.max(one.length, other.length); index++) {
    const difference = rankOf(one[index]) - rankOf(other[index]);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Runs of digits are compared as numbers, and the parts between them as text. */
function comparePart(one: string, other: string): number {
  const [left, right] = [one.split(/(\d+)/), other.split(/(\d+)/)];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [a = '', b = ''] = [left[index], right[index]];
    const difference = index % 2 === 0 ? compareText(a, b) : Number(a) - Number(b);
    if (difference !== 0) return difference;
  }
  return 0;
}

function partsOf(version: string): [epoch: string, upstream: string, revision: string] {
  const [, epoch = '', upstream = '', revision = ''] =
    /^(?:(\d+):)?(.*?)(?:-([^-]*))?$/.exec(version) ?? [];
  return [epoch, upstream, revision];
}

export function compareDebianVersions(one: string, other: string): number {
  const [left, right] = [partsOf(one), partsOf(other)];
  return (
    comparePart(left[0], right[0]) ||
    comparePart(left[1], right[1]) ||
    comparePart(left[2], right[2])
  );
}
