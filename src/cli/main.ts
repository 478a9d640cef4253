#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { codeOf } from '../support/errors';
import { EXIT_FAILED, EXIT_USAGE } from './action';
import { createProgram } from './program';
import { tell } from './terminal';

// When memory is plentiful, V8 lets the heap grow to four times its live size before collecting.
setFlagsFromString('--heap-growing-percent=25');

// A run or its clean-up must not die because the terminal was closed, or a log's disk is full.
process.stderr.on('error', () => {});
process.stdout.on('error', (error: Error) => {
  // A reader such as `head` may close the pipe early.
  if (codeOf(error) === 'EPIPE') return;
  tell(`Error: Cannot write to standard output: ${error.message}`);
  process.exitCode = EXIT_FAILED;
});

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  });
