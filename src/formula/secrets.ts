import { findBuiltIn } from './functions/table.js';
import type { Node } from './tree.js';

/** These answer a question about a value, and give nothing of it. */
const ASKS = /^(?:[=<>]+|IS\w+|IN|DIFFERS|AND|OR|NOT|REGEX_?MATCH)$/;
/** These hand on or join what they are given, so a secret stays as it was and the words around it are none. */
const HANDS_ON = /^(?:&|CONCAT|I?IF|IFERROR|COALESCE|SWITCH|FAILROW|FAILSTEP|ENDJOB)$/;

/** What a call or an operator makes of a sensitive operand. */
export function effectOnSecret(node: Node): 'asks' | 'handsOn' | 'changes' {
  const isBuiltIn = node.kind === 'call' && findBuiltIn(node.name) !== undefined;
  const name = isBuiltIn ? node.name.toUpperCase() : node.kind === 'binary' ? node.operator : '';
  if (ASKS.test(name)) return 'asks';
  return HANDS_ON.test(name) ? 'handsOn' : 'changes';
}
