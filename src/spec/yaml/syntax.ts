import { Composer, isCollection, isScalar, Lexer, Parser, visit } from 'yaml';
import type { CST, Document, ErrorCode, YAMLError } from 'yaml';
import { MAX_DEPTH } from '../limits';
import { error } from '../problems';
import { TOO_DEEP, UnreadableError, type Offsets, type PlacedProblem } from './tree';

const INDENT = 'Indent this line to match the other keys or items at its level.';
const COLON =
  'Check the indentation, write each key as "key: value" with a space after the colon, and put a value that contains ": " in quotes.';

// The library's own messages can quote the text, which may be a secret.
const ADVICE: Partial<Record<ErrorCode, string>> = {
  BAD_INDENT: INDENT,
  BLOCK_AS_IMPLICIT_KEY: COLON,
  MULTILINE_IMPLICIT_KEY: COLON,
  BAD_DQ_ESCAPE: 'In double quotes a backslash starts an escape. Use single quotes.',
  BAD_SCALAR_START: 'Put a value that starts with this character in quotes.',
  MISSING_CHAR: 'Something is missing here: a colon and a space after a key, a comma, or a dash.',
};

/** The documents of the text, without those that are empty or hold only comments. */
export function parseDocuments(text: string, most: number): Document.Parsed[] {
  // The library's check for duplicate keys takes quadratic time, and marks only the second.
  const composer = new Composer({ schema: 'core', uniqueKeys: false });
  const documents: Document.Parsed[] = [];
  for (const document of composer.compose(tokens(text), true, text.length)) {
    const isBlank = isScalar(document.contents) && document.contents.source === '';
    if (document.errors.length > 0 || (document.contents && !isBlank)) documents.push(document);
    if (documents.length > most) break;
  }
  return documents;
}

/** Stops early on malformed or deeply nested input, which would take seconds to parse in full. */
function* tokens(text: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    if (parser.stack.length > 2 * MAX_DEPTH) {
      throw new UnreadableError(TOO_DEEP, [parser.offset, parser.offset]);
    }
  }
  yield* parser.end();
}

/** Reports only the first error, since later errors are usually caused by it. */
export function syntaxProblem(
  text: string,
  documents: Document.Parsed[],
  most: number,
): PlacedProblem | undefined {
  const broken = documents.slice(0, most).find(({ errors }) => errors.length > 0);
  if (broken) {
    const [advice, at] = explain(text, broken);
    return { problem: error([], `This is not valid YAML. ${advice}`), at };
  }
  const surplus = documents[most];
  if (!surplus) return undefined;
  const holds = most === 1 ? 'only one cluster' : `at most ${most} documents`;
  const message = `A file can contain ${holds}. Move the document that starts here to its own file.`;
  return { problem: error([], message), at: [surplus.range[0], surplus.range[1]] };
}

function explain(text: string, document: Document.Parsed): [string, Offsets] {
  const { errors } = document;
  const first = errors.reduce((best, next) => (next.pos[0] < best.pos[0] ? next : best));
  const lineStart = (offset: number): number => text.lastIndexOf('\n', offset - 1) + 1;
  if (first.code === 'TAB_AS_INDENT' || /^ *\t/.test(text.slice(lineStart(first.pos[0])))) {
    return ['Indent with spaces, not tabs.', first.pos];
  }
  const fence = /^```/m.exec(text)?.index;
  if (fence !== undefined) {
    return ['Remove the ``` lines, which are Markdown code fences.', [fence, fence + 3]];
  }
  // YAML reads an unquoted cron schedule as an alias followed by more text.
  if (/^ *[\w-]+: +\*\S* +[^\s#]/.test(text.slice(lineStart(first.pos[0])))) {
    return ['Put a value that starts with "*" in quotes.', first.pos];
  }
  const opening = openingOf(first, document);
  if (opening) {
    return [`The ${text[opening[0]]} that opens here is not closed. Close it.`, opening];
  }
  // YAML reads a line that is indented too far as a continuation of the value above it.
  const runOn = errors.find(
    ({ code, pos }) => code === 'MULTILINE_IMPLICIT_KEY' && pos[0] === first.pos[0],
  );
  if (runOn && first.code === 'BLOCK_AS_IMPLICIT_KEY') {
    return [INDENT, [lineStart(runOn.pos[1]), runOn.pos[1]]];
  }
  return [ADVICE[first.code] ?? 'Check the indentation, quotes and brackets here.', first.pos];
}

/** Finds an unclosed quote or bracket. The library marks where it stopped, possibly far below. */
function openingOf({ message, pos }: YAMLError, document: Document.Parsed): Offsets | undefined {
  if (!/Missing closing .quote|end with a [\]}]/.test(message)) return undefined;
  let opening: Offsets | undefined;
  visit(document, (_, node) => {
    const isQuoted = isScalar(node) && node.type?.startsWith('QUOTE');
    const range = isQuoted || (isCollection(node) && node.flow) ? node.range : undefined;
    if (range && range[0] < pos[0] && pos[0] <= range[2]) opening = [range[0], range[1]];
  });
  return opening;
}
