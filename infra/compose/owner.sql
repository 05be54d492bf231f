-- Run once, on a new cluster. The owner is no superuser, and `tradehall migrate` makes the serving role.
\getenv password OWNER_PASSWORD
CREATE ROLE tradehall_owner LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE tradehall OWNER tradehall_owner;
