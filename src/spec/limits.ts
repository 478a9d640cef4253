import { MIB } from '../support/format';

export const MAX_SPEC_BYTES = MIB;
export const MAX_MACHINES = 1000;
/** Items in one list or named entries in one map. Of a raw config, only its top level counts. */
export const MAX_ITEMS = 1000;
export const MAX_DEPTH = 64;
/** How much text all aliases together may stand for. */
export const MAX_ALIAS_BYTES = 2 * MIB;
/** Specs above one spec, each of which the one below it extends. */
export const MAX_BASES = 8;
/** The bases and patch files of one spec. */
export const MAX_INCLUDED_FILES = 200;
/** Their size together, with their aliases written out. */
export const MAX_INCLUDED_BYTES = 2 * MIB;
export const MAX_PROBLEMS = 2000;
/** Extra disks, or PCI devices, of one machine. */
export const MAX_DEVICES = 16;
/** The NICs of one machine beside its first. */
export const MAX_NICS = 5;
