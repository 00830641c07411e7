select c.customer_id, c.name, r.region, r.tax_rate
from {{ ref('stg_customers') }} as c
join {{ ref('regions') }} as r on r.code = c.region_code
