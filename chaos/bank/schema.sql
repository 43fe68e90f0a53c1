-- Only the accounts and contracts have a key. Nothing else stops a message from being applied twice.
create table accounts (id integer primary key, balance numeric(14, 2) not null);
create table contracts (id integer primary key, last_reference text);

create table movements (
  id bigserial,
  reference text not null,
  amount numeric(12, 2) not null check (amount > 0),
  -- For an instalment, the one that its contract had last seen.
  previous text
);

create table holds (reference text not null);

create table invoices (number integer not null, paid numeric(14, 2) not null);
create index on invoices (number);
