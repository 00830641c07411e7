{% snapshot customer_history %}
{{ config(unique_key='id', strategy='timestamp', updated_at='updated_at') }}
select id, name, region_code, updated_at from {{ source('raw', 'customers') }}
{% endsnapshot %}
