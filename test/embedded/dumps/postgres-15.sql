--
-- PostgreSQL database dump
--

\restrict cfe5js6iXd3AZPQhb0pjqH3yK9AspCKla4G6DzVW0bme4CFqpfqLrvyQSGG9bwl

-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: rowgate; Type: SCHEMA; Schema: -; Owner: app
--

CREATE SCHEMA rowgate;


ALTER SCHEMA rowgate OWNER TO app;

--
-- Name: shop15; Type: SCHEMA; Schema: -; Owner: Shop owner
--

CREATE SCHEMA shop15;


ALTER SCHEMA shop15 OWNER TO "Shop owner";

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: rejections; Type: TABLE; Schema: rowgate; Owner: postgres
--

CREATE TABLE rowgate.rejections (
    id integer NOT NULL
);


ALTER TABLE rowgate.rejections OWNER TO postgres;

--
-- Name: orders; Type: TABLE; Schema: shop15; Owner: Shop owner
--

CREATE TABLE shop15.orders (
    id bigint NOT NULL,
    note text NOT NULL
);


ALTER TABLE shop15.orders OWNER TO "Shop owner";

--
-- Name: notes; Type: VIEW; Schema: shop15; Owner: app
--

CREATE VIEW shop15.notes AS
 SELECT orders.note
   FROM shop15.orders;


ALTER TABLE shop15.notes OWNER TO app;

--
-- Name: orders_id_seq; Type: SEQUENCE; Schema: shop15; Owner: Shop owner
--

ALTER TABLE shop15.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME shop15.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: rejections rejections_pkey; Type: CONSTRAINT; Schema: rowgate; Owner: postgres
--

ALTER TABLE ONLY rowgate.rejections
    ADD CONSTRAINT rejections_pkey PRIMARY KEY (id);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: shop15; Owner: Shop owner
--

ALTER TABLE ONLY shop15.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


--
-- Name: orders; Type: ROW SECURITY; Schema: shop15; Owner: Shop owner
--

ALTER TABLE shop15.orders ENABLE ROW LEVEL SECURITY;

--
-- Name: orders seen; Type: POLICY; Schema: shop15; Owner: Shop owner
--

CREATE POLICY seen ON shop15.orders TO auditor USING (true);


--
-- Name: changes; Type: PUBLICATION; Schema: -; Owner: postgres
--

CREATE PUBLICATION changes WITH (publish = 'insert, update, delete, truncate');


ALTER PUBLICATION changes OWNER TO postgres;

--
-- Name: changes orders; Type: PUBLICATION TABLE; Schema: shop15; Owner: postgres
--

ALTER PUBLICATION changes ADD TABLE ONLY shop15.orders;


--
-- Name: SCHEMA rowgate; Type: ACL; Schema: -; Owner: app
--

GRANT USAGE ON SCHEMA rowgate TO auditor;


--
-- Name: TABLE orders; Type: ACL; Schema: shop15; Owner: Shop owner
--

GRANT INSERT ON TABLE shop15.orders TO app;


--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: -; Owner: Shop owner
--

ALTER DEFAULT PRIVILEGES FOR ROLE "Shop owner" GRANT SELECT ON TABLES  TO auditor;


--
-- PostgreSQL database dump complete
--

\unrestrict cfe5js6iXd3AZPQhb0pjqH3yK9AspCKla4G6DzVW0bme4CFqpfqLrvyQSGG9bwl

