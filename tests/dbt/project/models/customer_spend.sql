{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='customer_id') }}
select customer_id, sum(amount) as spent, max(updated_at) as updated_at
from {{ ref('paid_orders') }}
group by customer_id
{% if is_incremental() %}
having max(updated_at) > (select max(updated_at) from {{ this }})
{% endif %}
