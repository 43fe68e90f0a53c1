import { type Document, isMapping, plainDocument } from '../document/place.js';
import type { ConfigFolder } from './config-folder.js';
import { loadModule } from './load-extensions.js';

interface BuiltDocuments {
  /** One that cannot be read is undefined. */
  readonly types: readonly (Document | undefined)[];
  readonly workflows: readonly Document[];
  readonly sharedSteps: readonly (readonly [name: string, document: Document])[];
}

/** The types and workflows that the folder's `definitions.ts` or `.js` exports, each by itself or in a list. */
export async function builtDocuments(folder: ConfigFolder): Promise<BuiltDocuments> {
  const file = folder.find('definitions.ts', 'definitions.js');
  if (file === undefined) return { types: [], workflows: [], sharedSteps: [] };

  const exported = await loadModule(folder, file);
  if (exported === undefined) return { types: [undefined], workflows: [], sharedSteps: [] };

  const built = [...new Set(Object.values(exported).flat())].filter(isMapping);
  const documentsWith = (key: 'type' | 'workflow' | 'sharedSteps') =>
    built
      .filter((definition) => key in definition)
      // Checking changes a document, and one object may stand in several places.
      .map((each) => plainDocument(JSON.parse(JSON.stringify(each)), `${file}(${each[key]})`, folder.problems));

  // In a file, the name is that of the file.
  const sharedSteps = documentsWith('sharedSteps').map(({ value, place }) => {
    const { sharedSteps: name, ...rest } = value as Record<string, unknown>;
    return [String(name), { value: rest, place }] as const;
  });

  const documents = { types: documentsWith('type'), workflows: documentsWith('workflow'), sharedSteps };
  if (documents.types.length + documents.workflows.length + sharedSteps.length === 0) {
    folder.problems.addToFile(file, 'This exports no definition. Export what defineType and defineWorkflow return.');
  }
  return documents;
}
