/** The part of POSIX sh that scripted guests understand: no loops, functions, globs or jobs. */

export type WordPart =
  | { kind: 'text'; text: string; quoted: boolean }
  | { kind: 'variable'; name: string; quoted: boolean }
  | { kind: 'substitution'; script: Script; quoted: boolean };

export type Word = WordPart[];

export interface Redirect {
  descriptor: number;
  operator: '<' | '>' | '>>' | '>&';
  target: Word;
}

export interface SimpleCommand {
  kind: 'simple';
  assignments: { name: string; value: Word }[];
  words: Word[];
  redirects: Redirect[];
}

export interface IfCommand {
  kind: 'if';
  condition: Script;
  whenTrue: Script;
  whenFalse: Script;
}

export type Command = SimpleCommand | IfCommand;

export interface Pipeline {
  /** The operator that joins this pipeline to the previous one. */
  after?: '&&' | '||';
  negated: boolean;
  commands: Command[];
}

/** Lists of pipelines that are joined by `&&` and `||`. */
export type Script = Pipeline[][];
