import type { ReactNode } from 'react';
import { refresh } from '../api/hooks.js';
import { goTo, linkTo, type Params } from '../shell/location.js';
import { Form, type FormValues } from './form.js';
import { TypeSelect } from './type-select.js';

interface FiltersProps {
  readonly page: string;
  readonly params: Params;
  /** What the search looks in. */
  readonly placeholder: string;
  /** The address's parameters for the further fields, and those that go with the chosen type. */
  readonly paramsFor: (values: FormValues) => Params;
  readonly children?: ReactNode;
}

/** Narrows a list by a text and a type. Each field is keyed by its value in the address, so that it follows Back. */
export function Filters({ page, params, placeholder, paramsFor, children }: FiltersProps) {
  function submit(values: FormValues): void {
    const wanted: Params = { type: values.type, search: values.search, ...paramsFor(values) };
    const isOnShow = Object.keys({ ...params, ...wanted }).every((name) => params[name] === wanted[name]);

    if (isOnShow) refresh();
    else goTo(page, wanted);
  }

  return (
    <Form className="filters" onSubmit={submit}>
      <label className="grow">
        Search
        <input
          key={params.search}
          name="search"
          type="search"
          defaultValue={params.search}
          placeholder={placeholder}
          aria-keyshortcuts="/"
        />
      </label>
      {children}
      <TypeSelect value={params.type} none="All types" onChange={(select) => select.form?.requestSubmit()} />
      <button type="submit">Search</button>
      {Object.keys(params).length > 0 && (
        <a className="button quiet" href={linkTo(page)}>
          Clear
        </a>
      )}
    </Form>
  );
}
