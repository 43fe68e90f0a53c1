/** An edit that cannot be made. Its message is for the user. */
export class EditRefused extends Error {
  override readonly name: string = 'EditRefused';
}
