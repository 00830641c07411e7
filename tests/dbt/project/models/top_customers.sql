{{ config(materialized='view') }}
select d.name, s.spent
from {{ ref('customer_spend') }} as s
join {{ ref('dim_customers') }} as d on d.customer_id = s.customer_id
where s.spent > 50
