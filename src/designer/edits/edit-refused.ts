import { Conflict } from '../../errors/usage-error.js';

/** An edit that cannot be made. Its message is for the user. */
export class EditRefused extends Conflict {
  override readonly name: string = 'EditRefused';
}
