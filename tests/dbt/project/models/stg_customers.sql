{{ config(materialized='view') }}
select id as customer_id, name, region_code, updated_at
from {{ source('raw', 'customers') }}
